//! The terminal, against devices on loopback that play a script over telnet.

#![allow(clippy::unwrap_used)]

use std::time::Duration;

use proxyhost_net::{Connections, Endpoint, Network};
use proxyhost_types::{Code, Map, Result, map};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};
use tokio::task::JoinSet;

use Step::{Echo, Flood, Hear, Pause, Say};

const LOG: &str = "*Jan  5 12:00:01.123: %LINK-3-UPDOWN: Interface Gi0/9, changed state to up";
const UNSOLICITED: &str = r"\*\w{3} +\d+ [\d:.]+: %\w+-\d-\w+:.*";
/// A pause that splits what the device says into two reads.
const GAP: Step = Pause(20);
/// Longer than any silence after which the terminal believes a doubtful prompt.
const STALL: Step = Pause(1500);
/// The ways in which a message follows a line that waits, `@` being the message and `~` that line.
const INTERRUPTIONS: [&str; 8] =
    ["\n@\n", "@\n", "\n@", "\n\n@\n\n@\n", "\n@\n~", "@\n~", "\n@\n~\n@\n~", "\n@\n~\n@\n"];

/// Each character of a text is one byte, and `@` stands for a log message.
#[derive(Clone)]
enum Step {
    Say(String),
    /// These keys must come next.
    Hear(String),
    /// As `Hear`, and each piece is sent back before the next is read.
    Echo(String),
    Pause(u64),
    /// Says this again and again, until a key comes.
    Flood(String),
}

struct Terminal(proxyhost_net::Terminal);

impl Terminal {
    /// What the device showed, without the host's opinion of it.
    async fn send(&self, text: &str, options: &Map) -> Result<Map> {
        let mut reply = self.0.send(text, options).await?;
        reply.remove("undisturbed");
        Ok(reply)
    }
}

fn say(text: &str) -> Step {
    Say(text.into())
}

fn hear(keys: &str) -> Step {
    Hear(keys.into())
}

fn echo(keys: &str) -> Step {
    Echo(keys.into())
}

fn wire(text: &str) -> Vec<u8> {
    let text = text.replace('@', LOG).replace('\n', "\r\n").replace('\u{ff}', "\u{ff}\u{ff}");
    text.chars().map(|it| u8::try_from(it).unwrap()).collect()
}

async fn play(mut peer: BufReader<TcpStream>, script: Vec<Step>) {
    // The probe.
    peer.read_exact(&mut [0; 3]).await.unwrap();
    for step in script {
        match &step {
            Say(text) => peer.write_all(&wire(text)).await.unwrap(),
            Pause(time) => tokio::time::sleep(Duration::from_millis(*time)).await,
            Hear(keys) | Echo(keys) => {
                for wanted in wire(keys).chunks(1024) {
                    let mut got = vec![0; wanted.len()];
                    peer.read_exact(&mut got).await.unwrap();
                    assert_eq!(got.escape_ascii().to_string(), wanted.escape_ascii().to_string());
                    if matches!(step, Echo(_)) {
                        peer.write_all(&got).await.unwrap();
                    }
                }
            }
            Flood(text) => {
                let interval = Duration::from_millis(20);
                while tokio::time::timeout(interval, peer.get_ref().peek(&mut [0])).await.is_err() {
                    peer.write_all(&wire(text)).await.unwrap();
                }
            }
        }
    }
    let _ = peer.read_to_end(&mut Vec::new()).await;
}

/// Logs in to a device that plays this script, and then answers `show clock`.
async fn open(script: Vec<Step>, setup: &[&str]) -> Result<Terminal> {
    open_with(script, map! { "setup" => setup.to_vec() }, Map::new()).await
}

async fn open_with(mut script: Vec<Step>, more_options: Map, more_settings: Map) -> Result<Terminal> {
    script.extend([echo("show clock\n"), say("noon\nsw1#")]);
    let socket = TcpSocket::new_v4().unwrap();
    // As small as a device's, so that a long text does not fit.
    socket.set_recv_buffer_size(65536).unwrap();
    socket.set_send_buffer_size(65536).unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let listener = socket.listen(1).unwrap();
    let mut settings = map! {
        "host" => "127.0.0.1",
        "port" => listener.local_addr().unwrap().port(),
        "transport" => "telnet",
        "username" => "lab",
        "password" => "hunter2",
        "secret" => "sesame",
    };
    tokio::spawn(async move {
        let peer = listener.accept().await.unwrap().0;
        peer.set_nodelay(true).unwrap();
        play(BufReader::new(peer), script).await;
    });
    let mut options = map! {
        "prompt" => r"^[^\s#>][^#>]{0,120}[>#] ?\Z",
        "pager" => r"^\s*--More--\s*\Z",
        "unsolicited" => UNSOLICITED,
        "enable" => "enable",
    };
    options.extend(more_options);
    settings.extend(more_settings);
    let connections = Connections::new(Network::new(&Map::new()).unwrap(), 64 << 20);
    connections.terminal(&Endpoint { name: "device".into(), settings }, &options).await.map(Terminal)
}

/// As `open`, for a script that starts at the prompt of a device which has shown that it echoes.
async fn logged_in(script: Vec<Step>) -> Terminal {
    let login = vec![say("sw1#"), echo("terminal length 0\n"), say("sw1#")];
    open([login, script].concat(), &["terminal length 0"]).await.unwrap()
}

fn reply(echo: &str, output: &str, prompt: Option<&str>) -> Map {
    map! { "echo" => echo, "output" => output.replace('@', LOG), "prompt" => prompt }
}

/// The next command gets its own answer, so nothing was left over or typed too much.
async fn assert_in_step(terminal: &Terminal) {
    let got = terminal.send("show clock", &Map::new()).await.unwrap();
    assert_eq!(got, reply("show clock\n", "noon\n", Some("sw1#")));
}

/// Runs the scripts side by side. In each, `show version` must give this output.
async fn assert_output(scripts: impl IntoIterator<Item = Vec<Step>>, output: &'static str) {
    let mut tasks = JoinSet::new();
    for (number, script) in scripts.into_iter().enumerate() {
        tasks.spawn(async move {
            let terminal = logged_in(script).await;
            let got = terminal.send("show version", &Map::new()).await;
            assert_eq!(got, Ok(reply("show version\n", output, Some("sw1#"))), "script {number}");
            assert_in_step(&terminal).await;
        });
    }
    tasks.join_all().await;
}

#[tokio::test]
async fn messages_after_the_prompt_are_not_output() {
    let scripts = INTERRUPTIONS
        .map(|form| vec![echo("show version\n"), Say(format!("one\n\nsw1#{}", form.replace('~', "sw1#")))]);
    assert_output(scripts, "one\n\n").await;
}

#[tokio::test]
async fn messages_before_a_late_echo_do_not_end_the_command() {
    let scripts = INTERRUPTIONS.map(|form| {
        let messages = Say(form.replace('~', "sw1#"));
        vec![hear("show version\n"), messages, STALL, say("show version\none\nsw1#")]
    });
    assert_output(scripts, "one\n").await;
}

#[tokio::test]
async fn a_message_may_start_before_the_command_is_typed() {
    let mut tasks = JoinSet::new();
    for cut in [3, 30, LOG.len()] {
        tasks.spawn(async move {
            let (head, rest) = (Say(format!("\n{}", &LOG[..cut])), Say(format!("{}\nsw1#", &LOG[cut..])));
            let answer = say("show version\none\nsw1#");
            let terminal = logged_in(vec![GAP, head, hear("show version\n"), rest, STALL, answer]).await;
            tokio::time::sleep(Duration::from_millis(200)).await;
            let got = terminal.send("show version", &Map::new()).await.unwrap();
            assert_eq!(got, reply("show version\n", "one\n", Some("sw1#")));
        });
    }
    tasks.join_all().await;
}

#[tokio::test]
async fn a_message_may_cut_the_echo_anywhere() {
    let mut scripts = Vec::new();
    for cut in 0.."show version".len() {
        let (head, rest) = "show version".split_at(cut);
        for form in INTERRUPTIONS {
            let messages = form.replace('~', &format!("sw1#{head}"));
            let answer = Say(format!("{head}{messages}{rest}\none\nsw1#"));
            scripts.push(vec![hear("show version\n"), answer]);
        }
    }
    for whole in ["show version@\n\n", "show version\n@\nsw1#show version\n", "sh\n@ow ver\n@sion\n"] {
        scripts.push(vec![hear("show version\n"), say(whole), say("one\nsw1#")]);
    }
    assert_output(scripts, "one\n").await;
}

#[tokio::test]
async fn messages_among_the_output_stay_there() {
    let script = vec![echo("show version\n"), say("@\none\n@\ntwo\n@\nsw1#")];
    assert_output([script], "@\none\n@\ntwo\n@\n").await;
    assert_output([vec![echo("show version\n"), say("@\n@\nsw1#")]], "@\n@\n").await;
    assert_output([vec![echo("show version\n"), say("one\n@sw1#")]], "one\n@").await;
}

#[tokio::test]
async fn output_may_look_like_a_prompt_or_pager_and_a_message() {
    let pieces = ["sw1#\n@\n", "sw1#@\n", "--More--\n@\n", "one\nsw1#"];
    let script = pieces.into_iter().flat_map(|piece| [say(piece), GAP]);
    let script = [echo("show version\n")].into_iter().chain(script).collect();
    assert_output([script], "sw1#\n@\nsw1#@\n--More--\n@\none\n").await;
}

#[tokio::test]
async fn an_answer_that_stops_within_its_lines_may_stop_after_a_line_like_the_prompt() {
    let script = vec![echo("show version\n"), say("one"), STALL, say("\nsw1#"), GAP, say("\ntwo\nsw1#")];
    assert_output([script], "one\nsw1#\ntwo\n").await;
}

#[tokio::test]
async fn the_end_of_an_earlier_answer_is_not_output() {
    let scripts = ["late\nsw1#", "\nlate\nsw1#\nlater\nsw1#"]
        .map(|stale| vec![hear("show version\n"), say(stale), GAP, say("show version\none\nsw1#")]);
    assert_output(scripts, "one\n").await;
}

#[tokio::test]
async fn an_answer_is_undisturbed_only_if_all_of_it_is_known_to_hold_no_message() {
    let paged = vec![say("@\none\ntwo\n --More-- "), hear(" "), say("three\nsw1#")];
    let long = vec![Say(format!("{}@\nsw1#", "x".repeat(5000)))];
    let answers = [(vec![say("a: b\nsw1#")], true), (vec![say("a\n@\nb\nsw1#")], false)];
    for (answer, is_undisturbed) in answers.into_iter().chain([(paged, false), (long, false)]) {
        let terminal = logged_in([vec![echo("show version\n")], answer].concat()).await;
        let got = terminal.0.send("show version", &Map::new()).await.unwrap();
        assert_eq!(got.read("undisturbed"), Ok(Some(is_undisturbed)));
    }
}

#[tokio::test]
async fn messages_around_a_pager_cost_one_key() {
    let next_page = || say("\x08\x08\x08\x08\x08\x08\x08\x08\x08\x08two\nsw1#");
    let scripts = INTERRUPTIONS.map(|form| {
        let page = Say(format!("one\n --More-- {}", form.replace('~', " --More-- ")));
        vec![echo("show version\n"), page, hear(" "), next_page()]
    });
    assert_output(scripts, "one\ntwo\n").await;
    let page = say("one\n --More-- ");
    let crossed = vec![echo("show version\n"), page, hear(" "), say("@\n --More-- "), GAP, next_page()];
    assert_output([crossed], "one\n@\ntwo\n").await;
}

#[tokio::test]
async fn messages_around_a_question() {
    let mut tasks = JoinSet::new();
    for form in INTERRUPTIONS {
        tasks.spawn(async move {
            let messages = form.replace('~', "Sure? [confirm]");
            let question = Say(format!("Sure? [confirm]{messages}"));
            let answer = [hear("y\n"), Say(messages), Pause(300), say("y\ndone\nsw1#")];
            let terminal = logged_in([&[echo("clear\n"), question][..], &answer].concat()).await;
            let options = map! { "question" => r"\[confirm\]\Z" };
            let asked = terminal.send("clear", &options).await.unwrap();
            assert_eq!(asked, reply("clear\n", "Sure? [confirm]", None), "{form:?}");
            let done = terminal.send("y", &options).await.unwrap();
            assert_eq!(done, reply("y\n", "done\n", Some("sw1#")), "{form:?}");
            assert_in_step(&terminal).await;
        });
    }
    tasks.join_all().await;
}

#[tokio::test]
async fn messages_during_login_and_enable() {
    let mut tasks = JoinSet::new();
    for form in INTERRUPTIONS {
        for crossed in [false, true] {
            let mut script = vec![say("@\n")];
            let dialogue = [("Username: ", "lab"), ("Password: ", "hunter2"), ("sw1>", "enable")];
            for (cue, answer) in dialogue.into_iter().chain([("Password: ", "sesame")]) {
                let (messages, keys) = (form.replace('~', cue), Hear(format!("{answer}\n")));
                if crossed {
                    script.extend([say(cue), keys, Say(messages), Pause(200)]);
                } else {
                    script.extend([Say(format!("{cue}{messages}")), keys]);
                }
                script.push(Say(format!("{}\n", if cue == "Password: " { "" } else { answer })));
            }
            script.push(Say(format!("sw1#{}", form.replace('~', "sw1#"))));
            tasks.spawn(async move {
                let terminal = open(script, &[]).await.unwrap();
                assert_eq!(terminal.0.prompt().await, "sw1#", "{form:?}");
                assert_in_step(&terminal).await;
            });
        }
    }
    tasks.join_all().await;
}

#[tokio::test]
async fn the_echo_of_a_credential_is_neither_context_nor_left_to_be_read() {
    for (answer, prompt) in [("sw1#", "sw1#"), ("Welcome\n[edit]\nsw1#", "[edit]\nsw1#")] {
        let script = vec![say("Password: "), echo("hunter2\n"), say(answer)];
        let terminal = open_with(script, map! { "context" => ".+" }, Map::new()).await.unwrap();
        assert_eq!(terminal.0.prompt().await, prompt);
        let unread = terminal.send("", &map! { "by_hand" => "read" }).await.unwrap();
        assert_eq!(unread, reply("", "", Some("sw1#")));
        assert_in_step(&terminal).await;
    }
}

#[tokio::test]
async fn no_credential_follows_a_question_that_the_drivers_own_answer_has_met() {
    let mut script = vec![say("Hello\n"), hear("\n"), say("Password: \n% Bad\nsw1>")];
    script.extend([hear("hunter2\n"), say("\nsw1#")]);
    let answer = map! { "at" => "Hello", "send" => "" };
    let options = map! { "login" => vec![answer], "unsolicited" => "% Bad|sw1>" };
    let outcome = open_with(script, options, map! { "timeout" => 3 }).await;
    assert_eq!(outcome.err().map(|error| error.code), Some(Code::Disconnected));
}

#[tokio::test]
async fn messages_that_never_stop_hold_nothing_up() {
    let flood = || Flood("\n@\n".into());
    let login = [say("Password: "), flood(), hear("hunter2\n"), say("\nsw1#"), flood()];
    let command = [echo("clear\n"), say("Sure? [confirm]"), flood(), echo("y\n"), say("done\nsw1#"), flood()];
    let terminal = open([&login[..], &command].concat(), &[]).await.unwrap();
    let options = map! { "question" => r"\[confirm\]\Z" };
    assert_eq!(terminal.send("clear", &options).await.unwrap(), reply("clear\n", "Sure? [confirm]", None));
    assert_eq!(terminal.send("y", &options).await.unwrap(), reply("y\n", "done\n", Some("sw1#")));
    assert_in_step(&terminal).await;
}

#[tokio::test]
async fn latin_1_keeps_every_byte() {
    let high: String = ('\u{80}'..='\u{ff}').collect();
    let line = format!("description {high}\u{a0}");
    let answer = Say(format!("{high}\n\u{b0}\u{b0}\x08\nsw1#"));
    let cut = Say(format!("description \u{e9}@\n{}\nsw1#", "\u{ff}"));
    let utf_8 = [echo("\u{c3}\u{a9}\n"), say("\u{c3}\u{a9}\u{e9}\nsw1#")];
    let latin_1 = [Echo(format!("{line}\n")), answer, hear("description \u{e9}\u{ff}\n"), cut];
    let terminal = logged_in([&latin_1[..], &utf_8].concat()).await;
    let options = map! { "encoding" => "latin-1" };
    let got = terminal.send(&line, &options).await.unwrap();
    assert_eq!(got, reply(&format!("{line}\n"), &format!("{high}\n\u{b0}\n"), Some("sw1#")));
    let got = terminal.send("description \u{e9}\u{ff}", &options).await.unwrap();
    assert_eq!(got, reply("description \u{e9}\u{ff}\n", "", Some("sw1#")));
    let got = terminal.send("\u{e9}", &map! { "encoding" => "utf-8" }).await.unwrap();
    assert_eq!(got, reply("\u{e9}\n", "\u{e9}\u{fffd}\n", Some("sw1#")));
    for (line, encoding) in [
        ("\u{100}", "latin-1"),
        ("a\x1b", "latin-1"),
        ("\u{85}", "utf-8"),
        ("a", "utf-16"),
        ("\u{e01}", "koi8-r"),
    ] {
        let error = terminal.send(line, &map! { "encoding" => encoding }).await.unwrap_err();
        assert_eq!(error.code, Code::Invocation);
    }
    assert_in_step(&terminal).await;
}

#[tokio::test]
async fn a_banner_ends_only_at_the_real_prompt() {
    let mut tasks = JoinSet::new();
    for (mark, shown) in [("\x03", "^C"), ("\x03", ""), ("^C", "^C"), ("%", "%"), ("EOF", "EOF")] {
        tasks.spawn(async move {
            let text = ["sw1#", " --More-- ", "", "Sure? [confirm]", "sw1#"];
            let keys = format!("banner motd {mark}\n{}\n{mark}\n", text.join("\n"));
            let mut script = vec![hear(&keys), Say(format!("banner motd {shown}\nEnter TEXT message.\n"))];
            for (number, line) in text.into_iter().enumerate() {
                script.extend([say(line), if number % 4 == 0 { STALL } else { Pause(150) }, say("\n")]);
            }
            script.push(Say(format!("{shown}\nsw1#")));
            let terminal = logged_in(script).await;
            let got = terminal.send(&keys, &map! { "raw" => true, "question" => r"\[confirm\]\Z" }).await;
            let output = format!("Enter TEXT message.\n{}\n{shown}\n", text.join("\n"));
            assert_eq!(got, Ok(reply(&format!("banner motd {shown}\n"), &output, Some("sw1#"))));
            assert_in_step(&terminal).await;
        });
    }
    tasks.join_all().await;
}

#[tokio::test]
async fn a_block_that_is_answered_line_by_line_ends_at_the_last_prompt() {
    let answer = || say("% Invalid input\nsw1#");
    let terminal = logged_in(vec![echo("one\n"), answer(), GAP, echo("two\n"), answer()]).await;
    let got = terminal.send("one\ntwo\n", &map! { "raw" => true }).await.unwrap();
    assert_eq!(got, reply("one\n", "% Invalid input\nsw1#two\n% Invalid input\n", Some("sw1#")));
    assert_in_step(&terminal).await;
}

#[tokio::test]
async fn a_block_larger_than_every_buffer_is_typed_while_its_echo_is_read() {
    let text = format!("{}\nsw1#\n", "0123456789".repeat(200)).repeat(6000) + "quit\n";
    let terminal = logged_in(vec![echo("certificate 01\n"), echo(&text), say("sw1#")]).await;
    let options = map! { "raw" => true, "timeout" => 300 };
    let got = terminal.send(&format!("certificate 01\n{text}"), &options).await.unwrap();
    assert!(got == reply("certificate 01\n", &text, Some("sw1#")));
    assert_in_step(&terminal).await;
}

#[tokio::test]
async fn ctrl_c_passes_only_in_raw_mode() {
    let banner = [hear("banner motd \x03hello\x03\n"), say("banner motd ^Chello^C\nsw1#")];
    let terminal = logged_in([&[hear("\x03"), say("^C\nsw1#")][..], &banner].concat()).await;
    assert_eq!(terminal.send("\x03", &Map::new()).await.unwrap_err().code, Code::Invocation);
    let raw = map! { "raw" => true };
    assert_eq!(terminal.send("\x03", &raw).await.unwrap(), reply("^C\n", "", Some("sw1#")));
    let got = terminal.send("banner motd \x03hello\x03\n", &raw).await.unwrap();
    assert_eq!(got, reply("banner motd ^Chello^C\n", "", Some("sw1#")));
    assert_in_step(&terminal).await;
}
