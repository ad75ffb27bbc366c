//! How much the system lets this process have. `None` means no limit, or none that can be found.

use std::fs::read_to_string;
use std::path::Path;
use std::sync::LazyLock;

/// `vm.max_map_count`.
pub fn mappings() -> Option<u64> {
    number_in(Path::new("/proc/sys/vm/max_map_count"))
}

/// The bytes of address space, as `ulimit -v` sets them.
pub fn address_space() -> Option<u64> {
    #[cfg(target_os = "linux")]
    return soft_limit(nix::sys::resource::Resource::RLIMIT_AS);
    #[cfg(not(target_os = "linux"))]
    None
}

/// The bytes of writable mappings, as `ulimit -d` sets them.
pub fn data() -> Option<u64> {
    #[cfg(target_os = "linux")]
    return soft_limit(nix::sys::resource::Resource::RLIMIT_DATA);
    #[cfg(not(target_os = "linux"))]
    None
}

/// The bytes of memory that the machine has, or the fewer that the process's cgroups allowed when it started.
pub fn memory() -> Option<u64> {
    static LIMIT: LazyLock<Option<u64>> = LazyLock::new(|| {
        let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
        let machine = kilobytes_in("/proc/meminfo", "MemTotal:");
        cgroup_limit(Path::new("/sys/fs/cgroup"), &groups).into_iter().chain(machine).min()
    });
    *LIMIT
}

/// The bytes that the process holds and the system cannot take back: not those of its files.
pub fn memory_in_use() -> Option<u64> {
    let pages = read_to_string("/proc/self/statm").ok()?;
    let mut fields = pages.split(' ').skip(1).map(|field| field.parse::<u64>().ok());
    let (resident, of_files) = (fields.next()??, fields.next()??);
    Some(resident.saturating_sub(of_files) * page_bytes()?)
}

#[cfg(target_os = "linux")]
fn soft_limit(resource: nix::sys::resource::Resource) -> Option<u64> {
    let (soft, _) = nix::sys::resource::getrlimit(resource).ok()?;
    Some(soft).filter(|soft| *soft != nix::sys::resource::RLIM_INFINITY)
}

fn page_bytes() -> Option<u64> {
    #[cfg(unix)]
    return nix::unistd::sysconf(nix::unistd::SysconfVar::PAGE_SIZE).ok()??.try_into().ok();
    #[cfg(not(unix))]
    None
}

/// The lowest limit of the process's own group and of those above it, in either version of cgroups.
fn cgroup_limit(root: &Path, groups: &str) -> Option<u64> {
    let limit_of = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (folder, file) = match controllers {
            "" => (root.to_owned(), "memory.max"),
            "memory" => (root.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        groups.filter_map(|group| number_in(&folder.join(group).join(file))).min()
    };
    groups.lines().filter_map(limit_of).min()
}

fn number_in(file: &Path) -> Option<u64> {
    read_to_string(file).ok()?.trim().parse().ok()
}

fn kilobytes_in(file: &str, label: &str) -> Option<u64> {
    let text = read_to_string(file).ok()?;
    let rest = text.lines().find_map(|line| line.strip_prefix(label))?;
    Some(rest.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_lowest_limit_above_the_process_counts() {
        let root = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("system.slice/memory.max", "5000\n"),
            ("system.slice/proxy.service/memory.max", "max\n"),
            ("user.slice/memory.max", "10\n"),
            ("memory/docker/memory.limit_in_bytes", "7000\n"),
        ] {
            let file = root.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, limit).unwrap();
        }
        let limit = |groups| cgroup_limit(root.path(), groups);
        assert_eq!(limit("0::/system.slice/proxy.service\n"), Some(5000));
        assert_eq!(limit("5:cpu:/user.slice\n4:memory:/docker/abc\n"), Some(7000));
        assert_eq!(limit("0::/\n"), None);
    }
}
