# hashutil, iosconfig, the address functions of network, and what dnsutil does without DNS.
files:
  states/running.cfg: |
    !
    hostname r1
    interface Gi0/1
      description old
      ip address 192.0.2.1 255.255.255.0
    !
    router bgp 65000
     address-family ipv4
       network 192.0.2.0
      exit-address-family
     neighbor 192.0.2.2 remote-as 65001
  states/candidate.cfg: "interface Gi0/1\r\n description new\r\n ip address 192.0.2.1 255.255.255.0\r\n\r\nrouter bgp 65000\r\n address-family ipv4\r\n  network 198.51.100.0\r\nntp server 192.0.2.9\r\n"
cases:
  - hashutil.digest 'get salted'
  - hashutil.digest 'get salted ✓' sha512
  - hashutil.digest x sha1
  - hashutil.md5_digest x
  - hashutil.sha256_digest x
  - hashutil.sha512_digest x
  - hashutil.base64_b64encode 'get salted ✓'
  - hashutil.base64_b64decode Z2V0IHNhbHRlZA==
  - hashutil.base64_b64decode /w==
  - {job: hashutil.base64_b64decode abc, differs: An exception}
  - hashutil.base64_encodestring 'a text that is long enough to need more than one line of base64, which has 76'
  - {fun: hashutil.base64_decodestring, arg: ["Z2V0IH\nNhbHRlZA==\n"]}
  - hashutil.base64_decodefile Z2V0IHNhbHRlZA== <dir>/decoded
  - hashutil.base64_encodefile <dir>/decoded
  - hashutil.digest_file <dir>/decoded sha256
  - hashutil.digest_file <dir>/nosuch
  - hashutil.hmac_compute 'get salted' 'shared secret'
  - {fun: hashutil.hmac_signature, arg: [get salted, shared secret, eBWf9bstXg+NiP5AOwppB5HMvZiYMPzEM9W5YMm/AmQ=]}
  - hashutil.hmac_signature 'get salted' 'shared secret' wrong
  - {fun: hashutil.github_signature, arg: ['Hello, World!', "It's a Secret to Everybody", sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17]}
  - {fun: hashutil.github_signature, arg: [a, b, sha1=00]}

  - iosconfig.tree path=salt://running.cfg
  - iosconfig.tree path=salt://running.cfg with_tags=True
  - {fun: iosconfig.tree, arg: ["  indented first\n a\nb \n\tc\nb \n d"]}
  - {job: iosconfig.tree path=salt://nosuch, differs: An exception}
  - iosconfig.clean path=salt://candidate.cfg
  - iosconfig.merge_tree initial_path=salt://running.cfg merge_path=salt://candidate.cfg
  - iosconfig.merge_text initial_path=salt://running.cfg merge_path=salt://candidate.cfg
  - iosconfig.merge_diff initial_path=salt://running.cfg merge_path=salt://candidate.cfg
  - iosconfig.merge_diff initial_path=salt://running.cfg merge_config='hostname r1'
  - iosconfig.diff_tree running_path=salt://running.cfg candidate_path=salt://candidate.cfg
  - iosconfig.diff_tree running_path=salt://running.cfg candidate_path=salt://running.cfg
  - iosconfig.diff_text running_path=salt://running.cfg candidate_path=salt://candidate.cfg
  - fun: iosconfig.clean
    arg: ["a\n b\n  c\na\n b\n  d\n"]
    differs: A section that comes twice
    ours: {return: "a\n b\n  c\n  d\n"}

  - network.calc_net 172.17.0.5 255.255.255.240
  - network.calc_net 172.17.0.5 0.0.0.255
  - network.calc_net 172.17.0.5 20
  - network.calc_net 2a02:f6e:a000:80:84d8:8332:7866:4e07/64
  - {job: network.calc_net 172.17.0.5/33, differs: An exception}
  - network.convert_cidr 172.31.3.4/16
  - network.convert_cidr 2001:db8::1/48
  - network.ip_in_subnet 172.17.0.4 172.16.0.0/12
  - network.ip_in_subnet 172.17.0.4 172.17.0.1/12
  - network.ip_in_subnet '[10.0.0.1, 172.17.0.4]' 172.16.0.0/12
  - network.ip_in_subnet ::1 10.0.0.0/8
  - {job: network.ip_in_subnet nonsense 10.0.0.0/8, differs: An exception}
  - network.is_private 10.0.0.3
  - network.is_private 100.64.0.1
  - network.is_private fd00::1
  - network.is_private ::ffff:8.8.8.8
  - {job: network.is_private 10.0.0.0/8, differs: An exception}
  - network.is_loopback 127.0.0.9
  - network.is_loopback ::2
  - network.reverse_ip 172.17.0.4
  - network.reverse_ip 2001:db8::ab
  - network.iphexval 10.0.0.171
  - network.in_subnet 0.0.0.0/0
  - network.in_subnet 127.0.0.0/8
  - network.ip_addrs
  - network.ipaddrs include_loopback=True cidr=127.0.0.0/8
  - network.ip_addrs6 cidr=2001:db8::/32
  - network.ipaddrs6 nosuch
  - network.subnets
  - network.connect 127.0.0.1

  - dnsutil.parse_hosts hostsfile=<dir>/nosuch
  - {fun: dnsutil.parse_hosts, kwarg: {hosts: "# comment\n192.0.2.1 a b\n\n::1\tc\n192.0.2.1 d\n"}}
  - file.write <dir>/hosts '192.0.2.1 a b' '192.0.2.2 c'
  - dnsutil.hosts_append <dir>/hosts 192.0.2.1 a
  - dnsutil.hosts_append <dir>/hosts 192.0.2.3 d,e
  - dnsutil.hosts_remove <dir>/hosts b,c,d
  - dnsutil.parse_hosts <dir>/hosts
  - dnsutil.parse_zone
  - fun: dnsutil.parse_zone
    kwarg:
      zone: |
        $ORIGIN example.com.
        $TTL 86400
        @ IN SOA dns1.example.com. hostmaster.example.com. (
            2001062501 ; serial
            6h         ; refresh
            3600
            2w
            1d )
            IN NS dns1.example.com.
            IN NS dns2.example.com.
            IN MX 10 mail.example.com.
        dns1 IN A 192.0.2.1
        dns2 300 IN A 192.0.2.2
        www IN CNAME dns1
  - dnsutil.serial example.com
  - dnsutil.serial example.com update=True
  - dnsutil.serial example.com update=True
