"""A scripted device for each of netmiko's device types, which netmiko and proxyhost both face."""
