exec 2>/dev/null
show() { [ -r "$2" ] && read -r line <"$2"; [ -n "$line" ] && echo "$1 $line"; line=; }
echo "kernel $(uname -s)"
echo "kernelrelease $(uname -r)"
echo "kernelversion $(uname -v)"
echo "nodename $(uname -n)"
echo "cpuarch $(uname -m)"
echo "fqdn $(hostname -f)"
echo "osarch $(dpkg --print-architecture || apk --print-arch)"
echo "username $(id -un)"
echo "shell $SHELL"
echo "num_cpus $(getconf _NPROCESSORS_ONLN || nproc || sysctl -n hw.ncpu)"
show machine_id /etc/machine-id
show manufacturer /sys/class/dmi/id/sys_vendor
show productname /sys/class/dmi/id/product_name
show serialnumber /sys/class/dmi/id/product_serial
show biosversion /sys/class/dmi/id/bios_version
if [ -d /run/systemd/system ]; then echo init systemd
elif [ -d /run/openrc ]; then echo init openrc
elif [ -f /etc/inittab ]; then echo init sysvinit
else echo init unknown
fi
sed 's/^/release /' /etc/os-release || sed 's/^/release /' /usr/lib/os-release
sed -n 's/^MemTotal:/mem_total/p; s/^SwapTotal:/swap_total/p' /proc/meminfo
sed -n '/^model name/{s/[^:]*:/cpu_model/p;q;}' /proc/cpuinfo
ip -o link | sed 's/^/link /'
ip -o address | sed 's/^/address /'
exit 0
