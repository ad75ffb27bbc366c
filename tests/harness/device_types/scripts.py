"""Each device as netmiko's driver for it expects it to be, by the name of that driver's class.

None of this may come from proxyhost's platforms. netmiko's success on a script is what vouches
for it. The complaints are those that scrapli, Oxidized and Ansible know.
"""

from dataclasses import replace

from .device import HANG_UP, LOGIN, PASSWORD, SECRET, USER, Ask, Move, Script

ASK_SECRET = (Ask("Password: ", SECRET),)
INNER = {"auth": "none", "ssh_login": LOGIN}
# Some drivers fail to leave the config mode that their device does not have.
STAY = {"push": {"exit_config_mode": False}}
COMMENT = {"comment": "new peer"}
TIMED = {"confirm": True, "confirm_delay": 5}


def gain(to="enable", asks=ASK_SECRET):
    return Move(to, asks=asks, kind="privilege")


def asks(question, answer, **more):
    return Move(asks=(Ask(question, answer),), **more)


def sure(answer="y"):
    return asks("Overwrite the startup config? (y/n) ", answer, say="Saved.")


def login(user_question, password_question="Password: "):
    return (Ask(user_question, USER), Ask(password_question, PASSWORD))


def flat(prompt, moves=None, **more):
    return Script({"only": prompt}, moves or {}, **more)


def two(outer, inner, enter, leave, moves=None, **more):
    """A device with a config mode, and no privilege to gain."""
    usual = {f"outer: {enter}": Move("config"), f"config: {leave}": Move("outer")}
    return Script({"outer": outer, "config": inner}, usual | (moves or {}), **more)


def ios(enter="configure terminal", leave="end", moves=None, prompts=None, drop="disable", **more):
    modes = ("user", "enable", "config", "section")
    shown = dict(zip(modes, prompts or ("sw1>", "sw1#", "sw1(config)#"), strict=False))
    usual = {
        "user: enable": gain(),
        f"enable: {drop}": Move("user", kind="drop"),
        f"enable: {enter}": Move("config"),
        f"config: {leave}": Move("enable"),
    }
    return Script(shown, usual | (moves or {}), **more)


def rooted(enter="configure terminal", leave="end", moves=None, **more):
    """As `ios`, where every login is privileged."""
    return two("sw1#", "sw1(config)#", enter, leave, moves, **more)


def fastpath(enter="configure", leave="exit", moves=None, **more):
    complaint = "An invalid interface has been used for this command."
    return ios(
        enter, leave, moves, ("(sw1) >", "(sw1) #", "(sw1) (Config)#"), complaint=complaint, **more
    )


def spaced(enter, moves=None, **more):
    prompts = ("sw1 > ", "sw1 # ", "sw1 (config) # ")
    return ios(enter, "exit", moves, prompts, complaint="% Unrecognized command", **more)


def nested(script):
    """The first line of config opens a section, which `exit` leaves."""
    section = script.prompts["config"].replace("config", "config-if")
    moves = {"config: first line": Move("section"), "section: exit": Move("config")}
    prompts = script.prompts | {"section": section}
    return replace(script, prompts=prompts, moves=script.moves | moves)


def behind_shell(script, prompt, command, to=None):
    moves = {f"shell: {command}": Move(to or next(iter(script.prompts)))}
    return replace(script, prompts={"shell": prompt} | script.prompts, moves=script.moves | moves)


def shell(user="lab@box:~$ ", root="root@box:~# ", command="sudo -s", moves=None):
    usual = {
        f"user: {command}": gain("root", (Ask("[sudo] password for lab: ", SECRET),)),
        "root: exit": Move("user"),
        "root: echo $SUDO_USER": Move(say=USER),
    }
    prompts = {"user": user, "root": root}
    return Script(prompts, usual | (moves or {}), complaint="sh: bogus: command not found")


def audiocodes(section):
    moves = {
        "enable: configure voip": Move("config"),
        f"config: {section}": Move("section"),
        "section: exit": Move("config"),
    }
    prompts = ("Mediant> ", "Mediant# ", "Mediant(config-system)*# ", f"Mediant({section})*# ")
    return ios(
        "config system", "exit", moves, prompts, push={"config_mode_command": "configure voip"}
    )


def huawei(moves=None, inner="[HUAWEI]", **more):
    save = asks("Are you sure to continue?[Y/N]", "y", say="Save the configuration successfully.")
    return two(
        "<HUAWEI>",
        inner,
        "system-view",
        "return",
        {"save": save} | (moves or {}),
        welcome=(Ask("The password needs to be changed. Change now? [Y/N]: ", "N"),),
        complaint="Error: Unrecognized command found at '^' position.",
        **more,
    )


def vyatta():
    moves = {"save": Move(say="Saving configuration to '/config/config.boot'...\nDone")}
    prompts = ("lab@vyos:~$ ", "[edit]\nlab@vyos# ")
    return two(*prompts, "configure", "exit", moves, complaint="  Set failed", commit=COMMENT)


def fortigate(version, console, mode):
    moves = {
        "get system status | grep Virtual": Move(say="Virtual domain configuration: multiple"),
        "get system status | grep Version": Move(say=f"Version: FortiGate-91G {version}"),
        console: Move(say=mode),
        "top: config global": Move("global"),
        "global: config system console": Move("console"),
        "console: end": Move("global"),
        "global: end": Move("top"),
    }
    return Script(
        {"top": "fw1 # ", "global": "fw1 (global) # ", "console": "fw1 (console) # "},
        moves,
        welcome=(Ask("(Press 'a' to accept):", "a"),),
        complaint="command parse error before 'bogus'\nCommand fail. Return code -61",
    )


def sros(outer, inner, command, moves):
    """Its prompt does not change with privilege, so each mode is there twice."""
    prompts = {"user": outer, "outer": outer} | inner
    gaining = {
        f"user: {command}": gain("outer", (Ask("Password: ", SECRET, may_pass=True),)),
        command: Move(say="MINOR: CLI Already in admin mode.", kind="privilege"),
    }
    return Script(
        prompts, gaining | moves, complaint="MINOR: CLI Command not allowed for this user."
    )


def oneos(width):
    return ios(moves={"screen-width 512": Move(say=width)}, doubles_enter=True)


ADVA = flat("ADVA-->", welcome=(Ask("Do you wish to continue [Y|N]-->", "y"),))
ERS_MENU = "Main Menu\n  Command Line Interface...\n  Logout..."
ERS = ios(
    ssh_login=(
        Ask("Enter Ctrl-Y to begin.\n*** Ethernet Routing Switch HW:01 ***", "\x19", is_key=True),
        *login("Enter Username: ", "Enter Password: "),
        Ask(ERS_MENU, "c", is_key=True),
    )
)
JUNOS = two(
    "\n{master:0}\nlab@mx1> ",
    "\n{master:0}[edit]\nlab@mx1# ",
    "configure",
    "exit configuration-mode",
    {
        "set cli screen-width 511": Move(say="Screen width set to 511"),
        "set cli complete-on-space off": Move(say="Disabling complete-on-space"),
        "set cli screen-length 0": Move(say="Screen length set to 0"),
        "outer: configure": Move("config", "Entering configuration mode"),
        'commit confirmed 5 comment "new peer"': Move(
            say="commit confirmed will be automatically rolled back in 5 minutes\ncommit complete"
        ),
    },
    complaint="syntax error.",
    commit=TIMED | COMMENT,
)
PROCURVE = ios(
    moves={
        "user: enable": gain(asks=(Ask("Username: ", USER), *ASK_SECRET)),
        "logout": asks("Do you want to log out [y/n]? ", "y", to=HANG_UP),
    },
    prompts=("HP-2920> ", "HP-2920# ", "HP-2920(config)# "),
    welcome=(Ask("Copyright (C) 1991-2016\nPress any key to continue", "", is_key=True),),
    complaint="Invalid input: bogus",
)
SMARTAX = ios(
    "config",
    "return",
    {
        "user: enable": gain(asks=()),
        "quit": asks("Are you sure to log out? (y/n)[n]:", "y", to=HANG_UP),
    },
    ("MA5800>", "MA5800#", "MA5800(config)#"),
    ssh_login=(Ask("Do you accept the terms? (YES/NO): ", "yes"),),
    complaint="  % Unknown command, the error locates at '^'",
)
MIKROTIK = flat(
    "[lab@MikroTik] > ",
    ssh_user=f"{USER}+ct511w4098h",
    welcome=(
        Ask("Do you want to see the software license? [Y/n]: ", "n", is_key=True),
        Ask("Change your password\nnew password> ", "\x03", is_key=True),
    ),
    complaint="bad command name bogus (line 1 column 1)",
)
MINILINK = rooted("config", "exit", auth="none", ssh_user="cli", ssh_login=login("User: "))
RAISECOM = {
    "auth": "none",
    "ssh_login": login("Login:"),
    "telnet_login": login("Login:"),
    "complaint": "Error input in the position marked by '^'.",
}
CONFD = {"complaint": "syntax error: unknown argument"}
COPY = "copy running-config startup-config"
ASA = ios(
    moves={"user: login": gain(asks=LOGIN), "write mem": Move(say="[OK]")},
    complaint="ERROR: % Invalid input detected at '^' marker.",
)
SONIC = "lab@sonic:~$ "

SCRIPTS = {
    "A10": ios(prompts=("ax(NOLICENSE)>", "ax(NOLICENSE)#", "ax(config)(NOLICENSE)#")),
    "Accedian": flat("G274-0001: "),
    "AdtranOS": ios(
        "config term",
        moves={"user: enable": gain(asks=(*ASK_SECRET, Ask("Falling back\nPassword: ", SECRET)))},
    ),
    "AdvaAosFsp150F2": ADVA,
    "AdvaAosFsp150F3": ADVA,
    "AlaxalaAx36s": ios(
        moves={
            "config: end": asks(
                'Unsaved changes found! Do you exit "configure" without save ? (y/n): ',
                "y",
                to="enable",
            )
        },
        prompts=("ax36> ", "ax36# ", "!ax36(config)# "),
    ),
    "AlcatelAos": flat("-> ", complaint='ERROR: Invalid entry: "bogus"'),
    "AlliedTelesisAwplus": ios(leave="exit"),
    "ApcAos": flat("apc>", complaint="E101: Command Not Found", **STAY),
    "ApresiaAeos": ios(),
    "Arista": ios(
        moves={
            "terminal width 511": Move(say="Width set to 511 columns."),
            "terminal length 0": Move(say="Pagination disabled."),
            "write mem": Move(say="Copy completed successfully."),
        }
    ),
    "ArrisCER": ios("configure"),
    "ArubaCx": ios("configure term", complaint="Invalid input: bogus"),
    "ArubaOs": ios(
        "configure term", prompts=("(wlc) [md] >", "(wlc) [md] #", "(wlc) [md] (config) #")
    ),
    "AsterfusionAsterNOS": behind_shell(rooted(moves={"write": sure()}), SONIC, "sonic-cli"),
    "Audiocode66": audiocodes("cli-terminal"),
    "Audiocode72": audiocodes("cli-settings"),
    "AudiocodeShell": two(
        "/>", "/CONFiguration>", "conf", "..", push={"config_mode_command": "conf"}
    ),
    "AvaraAos": Script(
        {"user": "dfx % ", "edit": "dfx* % "},
        {
            "user: enable": gain("edit"),
            "edit: disable": Move("user", "Edit mode exited."),
            "apply": Move(say="Edits applied."),
        },
    ),
    "AviatWTM": rooted("config", **CONFD),
    "BintecBoss": flat("rs123:> "),
    "BroadcomIcos": fastpath(),
    "BrocadeFOS": flat("san1:lab> ", complaint="rbash: bogus: command not found"),
    "CalixB6": ios(auth="none", ssh_login=login("login as: ")),
    "CalixExa": flat("E7>", **STAY),
    "CasaCMTS": rooted("config", "\x1a"),
    "CdotCros": rooted(
        "config",
        moves={'commit comment "new peer"': Move(say="Commit complete.")},
        commit=COMMENT,
        **CONFD,
    ),
    "CentecOS": ios(),
    "CheckPointGaia": Script(
        {"clish": "gw1> ", "expert": "[Expert@gw1:0]# "},
        {
            "clish: expert": gain("expert", (Ask("Enter expert password:", SECRET),)),
            "expert: exit": Move("clish"),
        },
        complaint="CLINFR0329  Invalid command:'bogus line'.",
    ),
    "CienaSaos": flat("5160*> ", complaint="SHELL PARSER FAILURE: 'bogus' - no matching entry"),
    "CienaSaos10": flat("CN5171> ", **STAY),
    "CienaWaveserver": flat("ws1# ", complaint="SHELL PARSER FAILURE: 'bogus'"),
    "CiscoAp": ios(),
    "CiscoApic": shell("apic1$ ", "apic1# "),
    "CiscoAsa": ASA,
    "CiscoFtd": Script(
        {"clish": "> ", "enable": "firepower# "},
        {"clish: system support diagnostic-cli": gain(asks=())},
    ),
    "CiscoIos": ios(moves={"write mem": Move(say="[OK]")}),
    "CiscoNxos": ios(moves={COPY: Move(say="Copy complete.")}),
    "CiscoS200": ios(moves={"write memory": sure("Y")}, **INNER),
    "CiscoS300": ios(moves={"write memory": sure("Y")}, complaint="% missing mandatory parameter"),
    "CiscoTpTcCe": flat("\nOK\n", complaint="Command not recognized."),
    "CiscoViptela": rooted("conf terminal", **CONFD),
    "CiscoWlc": flat(
        "(Cisco Controller) >",
        {
            "save config": asks("Are you sure you want to save? (y/n) ", "y"),
            "logout": asks("Would you like to save them now? (y/N) ", "n", to=HANG_UP),
        },
        ssh_login=login("User: ", "Password:"),
        complaint="Incorrect usage.  Use the '?' or <TAB> key to list commands.",
    ),
    "CiscoXr": two(
        "RP/0/RP0/CPU0:xr1#",
        "RP/0/RP0/CPU0:xr1(config)#",
        "configure terminal",
        "end",
        {
            "commit replace label l1 comment new peer": asks(
                "This commit will replace or remove the entire running configuration.\n"
                "Do you wish to proceed? [no]: ",
                "yes",
            )
        },
        commit={"replace": True, "label": "l1"} | COMMENT,
    ),
    "CloudGenixIon": flat("ion1# "),
    "CorelightLinux": shell(),
    "Coriant": flat("groove> "),
    "CumulusLinux": shell(),
    "DellDNOS6": ios("config", moves={COPY: sure()}),
    "DellForce10": ios(welcome=(Ask("Do you accept the policy? (y/n): ", "y"),)),
    "DellIsilon": shell("isi-1$ ", "isi-1# ", "sudo su"),
    "DellOS10": ios(complaint="% Error: Unrecognized command."),
    "DellPowerConnect": ios("config", auth="none", ssh_login=login("User Name:", "Password:")),
    "DellSonic": behind_shell(rooted(complaint="% Error: Invalid input"), SONIC, "sonic-cli"),
    "DigiTransport": flat("ss123>", {"config 0 save": Move(say="Please wait...\nOK")}),
    "DlinkDS": flat("DES-3200:admin#", complaint="Available commands:\n..  ?  config"),
    "EdgecoreSonic": shell(),
    "EkinopsEk360": oneos("Error: syntax"),
    "Eltex": ios(),
    "EltexEsr": ios("configure", complaint="Syntax error: Unknown command"),
    "Endace": spaced(
        "conf t",
        {
            "user: enable": gain(asks=()),
            "enable: conf t": asks(
                "Type YES to enter configuration mode anyway: ", "YES", to="config"
            ),
        },
    ),
    "Enterasys": ios(),
    "EricssonIpos": ios(
        "configure",
        moves={
            "user: enable 15": gain(),
            'commit confirmed 5 comment "new peer"': Move(
                say="Commit confirmed ,it will be rolled back within 5 minutes"
            ),
            "save config": asks("Target file exists, overwrite? ", "yes"),
        },
        prompts=("[local]se1>", "[local]se1#", "[local]se1(config)#"),
        commit=TIMED | COMMENT,
    ),
    "EricssonMinilink63": MINILINK,
    "EricssonMinilink66": MINILINK,
    "ExtremeErs": ERS,
    "ExtremeExos": flat("* X450.{count} # ", complaint="%% Invalid input detected at '^' marker."),
    "ExtremeNetiron": ios(complaint="Invalid input -> bogus"),
    "ExtremeNos": rooted(moves={COPY: sure()}, **CONFD),
    "ExtremeSlx": rooted(moves={COPY: sure()}, **CONFD),
    "ExtremeTierra": rooted(),
    "ExtremeVsp": ios(prompts=("vsp:1>", "vsp:1#", "vsp:1(config)#")),
    "ExtremeWing": ios(),
    "F5Linux": shell(),
    "F5Tmsh": behind_shell(
        flat(
            "lab@(f5)(cfg-sync Standalone)(Active)(/Common)(tmos)# ",
            {"quit": Move("shell")},
            complaint='Syntax Error: unexpected argument "bogus"',
        ),
        "[lab@f5:Active:Standalone] config # ",
        "tmsh",
    ),
    "FiberstoreFsos": rooted("config", **INNER),
    "FiberstoreFsosV2": ios("config", "exit", prompts=("Switch>", "Switch#", "Switch_config#")),
    "FiberstoreNetworkOS": ios(leave="exit"),
    "Flexvnf": behind_shell(
        two(
            "lab@vnf-cli> ",
            "[edit]\nlab@vnf-cli(config)% ",
            "configure",
            "exit configuration-mode",
            {'commit comment "new peer"': Move(say="Commit complete.")},
            complaint="[error][2026-01-05 12:00:00]",
            commit=COMMENT,
        ),
        "[lab@vnf: ~] $ ",
        "cli",
    ),
    "Fortinet": fortigate("v7.4.7,build2731", "get system console", "output  : more"),
    "FujitsuSir": ios("configure", moves={"user: admin": gain()}, complaint="<ERROR> Unknown"),
    "FurukawaFitelnet": ios(
        moves={"commit": asks("commit ok?[y/N]:", "y"), "save": asks("save ok?[y/N]:", "y")},
        prompts=(">", "#", "(config)#"),
    ),
    "GarderosGrs": rooted(
        "configuration terminal",
        "exit",
        {
            "commit": Move(say="Values will be reloaded."),
            "write startup-configuration": Move(
                say="Values are persistently saved to STARTUP-CONF"
            ),
        },
        accepts="Set.",
        complaint="No such key.",
    ),
    "GenexisSOLT33": ios(drop="exit"),
    "HPComware": two(
        "<HPE>",
        "[HPE]",
        "system-view",
        "return",
        ssh_login=(Ask("Press Y or ENTER to continue, N to exit.", "", is_key=True),),
        complaint=" % Unrecognized command found at '^' position.",
    ),
    "HPProcurve": PROCURVE,
    "HillstoneStoneos": rooted("configure", moves={"save all": asks("are you sure? [y]/n: ", "y")}),
    "HiosoOLT": ios(
        leave="exit", welcome=(Ask("Please choose 1 or 2: ", "1"), Ask("Change now? [Y/N]: ", "N"))
    ),
    "HirschmannHiOS": ios(),
    "Huawei": huawei(),
    "HuaweiONT": Script(
        {"user": "WAP>", "enable": "SU_WAP>"},
        {"user: su": gain(asks=())},
        telnet_login=login("Login:", "Password:"),
        complaint="ERROR::Command is not existed",
    ),
    "HuaweiSmartAX": SMARTAX,
    "HuaweiSmartAXMMI": SMARTAX,
    "HuaweiVrpv8": huawei(inner="[~HUAWEI]", commit=COMMENT),
    "IIJSeilos": flat("seil# "),
    "InfineraPacket": ios(),
    "IpInfusionOcNOS": ios(commit=TIMED | COMMENT),
    "Juniper": behind_shell(JUNOS, "root@mx1:RE:0% ", "cli"),
    "JuniperTelnet": JUNOS,
    "JuniperScreenOs": flat(
        "ns5gt-> ", welcome=(Ask("Accept this agreement y/[n] ", "y", is_key=True),)
    ),
    "Keymile": flat("/> "),
    "KeymileNOS": ios(),
    "LancomLCOSSX4": ios(),
    "LancomLCOSSX5": fastpath("configure terminal", "end", {"user: enable": gain(asks=())}),
    "Linux": shell(),
    "Maipu": ios(),
    "MellanoxMlnxos": nested(spaced("config term", {"user: enable": gain(asks=())})),
    "MikrotikRouterOs": MIKROTIK,
    "MikrotikSwitchOs": MIKROTIK,
    "MoxaNos": ios(),
    "MrvLx": ios("configuration", prompts=("InReach:0 >", "InReach:0 >>", "InReach:0 Config >>")),
    "MrvOptiswitch": ios(moves={"user: enable": gain(asks=())}),
    "NecIx": two(
        "ix1# ",
        "ix1(config)# ",
        "svintr-config",
        "exit",
        telnet_login=login("login: "),
        complaint="% bogus -- Invalid command.",
    ),
    "NetAppcDot": two(
        "cl1::> ",
        "cl1::*> ",
        "set -privilege diagnostic -confirmations off",
        "set -privilege admin -confirmations off",
        complaint='Error: "bogus" is not a recognized command',
    ),
    "NetgearProSafe": fastpath(),
    "Netscaler": flat(" Done\n> ", complaint="ERROR: No such command"),
    "NokiaIsam": two(
        "lab># ",
        "lab>configure# ",
        "configure",
        "exit all",
        {"exit": Move()},
        complaint="invalid token",
    ),
    "NokiaSrl": Script(
        {
            "running": "--{ running }--[  ]--\nA:srl# ",
            "clean": "--{ candidate private private-lab }--[  ]--\nA:srl# ",
            "edited": "--{ * candidate private private-lab }--[  ]--\nA:srl# ",
        },
        {
            "enter candidate private": Move("clean"),
            "clean: first line": Move("edited"),
            "commit stay": Move("clean"),
            "discard stay": Move("clean"),
            "enter running": Move("running"),
        },
        complaint="Parsing error: Unknown token 'bogus'.",
    ),
    "NokiaSros": sros(
        "\n[/]\nA:lab@sr1# ",
        {"clean": "\n(ex)[/]\nA:lab@sr1# ", "edited": "\n*(ex)[/]\nA:lab@sr1# "},
        "enable",
        {
            "edit-config exclusive": Move("clean"),
            "clean: first line": Move("edited"),
            "edited: commit": Move("clean"),
            "edited: discard": Move("clean"),
            "quit-config": Move("outer"),
        },
    ),
    "OneaccessOneOS": oneos(""),
    "OpengearLinux": shell(),
    "OptilinkEOLT11444": ios("configure"),
    "OptilinkEOLT9702": ios(
        "config", "exit", prompts=("OP_OLT>", "OP_OLT#", "OP_OLT(config)#"), drop="exit"
    ),
    "OptilinkGOLT924": ios(prompts=("gpon>", "gpon#", "gpon(config)#"), drop="exit"),
    "OvsLinux": shell(),
    "PaloAltoPanos": two(
        "lab@pa1> ",
        "[edit]\nlab@pa1# ",
        "configure",
        "exit",
        {
            "set cli scripting-mode on": Move(say="lab@pa1> set cli scripting-mode on"),
            "show system info": Move(say="operational-mode: normal"),
            'commit description "new peer" force partial vsys1 no-vsys excluded': Move(
                say="...55%...100%\nConfiguration committed successfully"
            ),
        },
        auth="consent",
        complaint="Invalid syntax.",
        commit={"force": True, "partial": True, "vsys": "vsys1", "no_vsys": True} | COMMENT,
    ),
    "PerleIolan": Script(
        {"user": "iolan$ ", "enable": "iolan# "},
        {"user: admin": gain(), "save": asks("Save config to flash ROM y/n ", "y")},
    ),
    "Pluribus": flat("CLI (lab@sw1) > ", complaint="% Error: no such command"),
    "QuantaMesh": fastpath(leave="end"),
    "RadETX": two(
        "ETX-2# ",
        "ETX-2>config# ",
        "config",
        "exit all",
        telnet_login=login("user>", "password>"),
        complaint="# cli error: command not recognized",
    ),
    "RaisecomRoap": ios(**RAISECOM),
    "RaisecomRos": ios("config", **RAISECOM),
    "RuckusFastiron": ios(
        moves={"user: enable": gain(asks=(Ask("User Name:", USER), *ASK_SECRET))},
        prompts=("SSH@icx>", "SSH@icx#", "SSH@icx(config)#"),
        complaint="Error - no such thing",
    ),
    "RuijieOS": ios(ssh_login=(Ask("Do you want to change the password? [Y/N]", "n"),)),
    "SilverPeakVXOA": spaced("configure terminal"),
    "SixwindOS": two(
        "vr> ", "vr running config# ", "edit running", "exit", {"copy running startup": sure()}
    ),
    "SmartOpticsDWDM": flat("lab@dcp>", **STAY),
    "SmciSwitchSmis": rooted(),
    "SophosSfos": Script(
        {"menu": "Main Menu\n  4.  Device Console\nSelect Menu Number [0-7]: ", "cli": "console> "},
        {"menu: 4": Move("cli")},
    ),
    "TPLinkJetStream": nested(
        ios(
            "configure",
            "exit",
            {"enable: enable-admin": gain()},
            telnet_login=login("User:", "Password:"),
            complaint="Error: Bad command",
        )
    ),
    "TelcoSystemsBinos": ios(),
    "TeldatCIT": two(
        "r1 *",
        "r1 Config>",
        "p 4",
        "\x10",
        {"logout": asks("Do you wish to end connection (Yes/No)? ", "yes", to=HANG_UP)},
        complaint="CLI Error: Unrecognized command or invalid value",
    ),
    "TerminalServer": flat("ts1>", telnet_login=(), complaint=None, **STAY),
    "UbiquitiEdge": fastpath(
        moves={"write memory": asks("Are you sure you want to save? (y/n) ", "y")}
    ),
    "UbiquitiEdgeRouter": vyatta(),
    "UbiquitiUnifiSwitch": behind_shell(
        ios(
            "configure",
            "exit",
            {
                "write memory": asks("Are you sure you want to save? (y/n) ", "y"),
                "enable: exit": Move("shell"),
            },
            ("(UBNT) >", "(UBNT) #", "(UBNT) (Config)#"),
        ),
        "US-8-US.v4# ",
        "telnet localhost",
    ),
    "VertivMPH": flat("cli-> "),
    "VyOS": vyatta(),
    "WatchguardFireware": two("WG#", "WG(config)#", "configure", "exit"),
    "Yamaha": Script(
        {"user": "rtx> ", "enable": "rtx# "},
        {"user: administrator": gain()},
        complaint="Error: Invalid command name",
    ),
    "ZpeNodegrid": flat("[lab@nodegrid /]# ", complaint="Error: Invalid command: bogus"),
    "ZteZxros": ios(complaint="%Error 140303: Invalid input detected at '^' marker."),
    "Zyxel": flat("Router# "),
}

# Other releases, on which netmiko takes another path. Each is run as this device type.
OTHER_RELEASES = {
    "fortinet+6": fortigate(
        "v6.4.9,build1966", "show full-configuration system console", "    set output standard"
    ),
    "nokia_sros+classic": sros(
        "A:sr1# ",
        {"section": "*A:sr1>config# "},
        "enable-admin",
        {"first line": Move("section"), "section: exit all": Move("outer")},
    ),
    "cisco_asa+no-secret": ASA,
}


def script_for(class_name):
    return SCRIPTS.get(class_name) or SCRIPTS[class_name.replace("SSH", "").replace("Telnet", "")]
