//! In a process of its own, since lowering is switched on for a whole process.

#![cfg(target_os = "linux")]

use std::sync::LazyLock;
use std::time::Duration;

use proxyhost_fair::{Crew, is_heavy, lower_long_work};
use proxyhost_os::thread::Id;

#[tokio::test]
async fn long_work_is_lowered_and_its_thread_serves_only_heavy_owners() {
    static CREW: LazyLock<Crew> = LazyLock::new(|| Crew::new("test", 1 << 20));
    lower_long_work();
    let thread = || std::thread::current().id();
    let long = move || {
        let start = cpu_time::ThreadTime::now();
        while !Id::current().is_lowered() || start.elapsed() < Duration::from_millis(100) {}
        thread()
    };
    let lowered = CREW.run("busy", (), long).await.unwrap();
    assert!(!Id::current().is_lowered());
    assert!(is_heavy("busy") && !is_heavy("other"));
    assert_eq!(CREW.run("busy", (), thread).await, Ok(lowered));
    assert_ne!(CREW.run("other", (), thread).await, Ok(lowered));
}
