# Asks the device what it is, and then logs in as that platform. The first sign that is found decides.
terminal:
  like: base_plain
  prompt: '^(?:[^\s#].{0,200}| .{1,200})?[>#$%\]] ?\Z'
  pager: '(?i)^\s*(?:<?-+ ?\(?more\b.{0,90}|more: <space>.{0,80}|lines \d+-\d+.{0,20}|press .{0,20}to continue.{0,40})\s*\Z'
  second_login: true
  login:
    - {at: 'any key to continue\s*\Z', send: ''}
    - {at: '(?:Change now|Please choose).*\Z', send: 'N'}
    - {at: "to accept\\):?\\s*\\Z", send: a}
  modes:
    shell:
      prompt: '^root@\S*% ?\Z'
      to: {exec: cli}
  more_errors: '(?im)^.*command not found.*'
  detect:
    - finds:
        cisco_wlc: '\ASSH-.*CISCO_WLC'
        moxa_nos: '\ASSH-.*moxa'
        hirschmann_hios: Release HiOS-
    - send: show version
      finds:
        cisco_xr: Cisco IOS XR
        cisco_xe: Cisco IOS XE Software
        cisco_ios: Cisco IOS Software|Cisco Internetwork Operating System Software
        cisco_asa: Cisco Adaptive Security Appliance|Cisco ASA(?!.*Threat Defense)
        cisco_ftd: Cisco Firepower|Cisco .*Threat Defense
        cisco_ap: Cisco AP Software
        juniper_junos: JUNOS Software Release|JUNOS .+ Software|JUNOS OS Kernel|JUNOS Base Version|Junos:\s\d
        cisco_nxos: Cisco Nexus Operating System|NX-OS
        hp_procurve: Image stamp.*/code/build
        aruba_os: 'ArubaOS \(MODEL'
        dell_os10: Dell EMC Networking OS10.Enterprise|Dell SmartFabric OS10.Enterprise
        dell_force10: Real Time Operating System Software
        ericsson_ipos: Ericsson IPOS Version
        fiberstore_fsosv2: 'Fiberstore Co., Limited Internetwork Operating System Software[\s\S]*Version 2\.'
        extreme_tierra: TierraOS Software
        extreme_slx: SLX-OS Operating System
        allied_telesis_awplus: AlliedWare Plus
        # Single words come last, since the answer may hold a host name such as EdgeSwitch1.
        aruba_aoscx: ArubaOS-CX|AOS-CX
        arista_eos: Arista|vEOS
        extreme_exos: ExtremeXOS|\bEXOS
        telcosystems_binos: BiNOS
        netgear_prosafe: ProSAFE
        oneaccess_oneos: OneOS
        mellanox_mlnxos: Onyx|SX_PPC_M460EX
        ubiquiti_edgeswitch: EdgeSwitch
        extreme_netiron: NetIron|\bMLX
        alcatel_sros: Nokia|Alcatel
    - send: display version
      finds:
        huawei_smartax: Huawei Integrated Access Software|PRODUCT\s*:\s*MA5\d{3}
        huawei_vrpv8: 'VRP \(R\) software, Version 8\.'
        huawei: Huawei Technologies|Huawei Versatile Routing Platform Software
        hp_comware: HPE? Comware
        h3c_comware: H3C Comware Software
    - send: show system
      finds:
        dell_powerconnect: PowerConnect
        dell_os9: '(?:Dell Application Software|Dell (?:EMC )?Networking OS) Version\s*:\s*9'
        apresia_aeos: Apresia
        alcatel_aos: Alcatel-Lucent
    - send: show system info
      finds:
        supermicro_smis: Super Micro Computer
        paloalto_panos: 'model:\s+PA'
    - send: software show
      finds:
        ciena_waveserver: WAVESERVER
        ciena_saos: saos
    - {send: show hardware, finds: {nec_ix: IX Series}}
    - {send: show system status, finds: {cisco_viptela: 'Viptela, Inc'}}
    - {send: show system package-info, finds: {flexvnf: Versa FlexVNF}}
    - {send: get system status, finds: {fortinet: FortiOS|FortiGate}}
    - {send: show copyright, finds: {yamaha: Yamaha Corporation}}
    - {send: show inventory, finds: {cisco_wlc: Cisco.*Wireless.*Controller}}
    - {send: cat /etc/issue, finds: {f5_linux: BIG-IP}}
    - {send: show sys version, finds: {f5_tmsh: BIG-IP}}
    - {send: show version brief, finds: {cisco_xr: Cisco IOS XR}}
    - send: uname -a
      finds:
        cumulus_linux: Linux cumulus
        linux: Linux
