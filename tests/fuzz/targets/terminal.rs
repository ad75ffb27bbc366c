//! What a device sends to a terminal: telnet's commands, then escape sequences.
#![no_main]

#[path = "../../../host/sandbox/net/src/terminal/screen.rs"]
mod screen;
#[allow(dead_code)]
#[path = "../../../host/sandbox/net/src/terminal/telnet.rs"]
mod telnet;

use proxyhost_fuzz::pieces;
use screen::Screen;
use telnet::Telnet;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check_telnet(bytes);
    check_screen(bytes);
});

fn check_telnet(bytes: &[u8]) {
    let (mut whole, mut split) = (Telnet::default(), Telnet::default());
    let (text, answers) = whole.decode(bytes);
    let (texts, each): (Vec<_>, Vec<_>) = pieces(bytes).map(|piece| split.decode(piece)).unzip();
    assert_eq!((&texts.concat(), &each.concat(), split.marks), (&text, &answers, whole.marks));
    assert!(text.len() <= bytes.len() && answers.len() <= 4 * bytes.len());
    assert!(Telnet::default().decode(&answers).0.is_empty(), "an answer would be typed at the device");

    let (typed, commanded) = Telnet::default().decode(&telnet::encode(bytes));
    assert_eq!((typed, commanded), (bytes.to_vec(), Vec::new()));
}

fn check_screen(bytes: &[u8]) {
    let (mut whole, mut split) = (Screen::default(), Screen::default());
    whole.feed(bytes);
    pieces(bytes).for_each(|piece| split.feed(piece));
    assert_eq!((split.all(), split.lines()), (whole.all(), whole.lines()));
    assert!(whole.all().len() <= bytes.len());
    assert!(whole.all().iter().all(|byte| !byte.is_ascii_control() || b"\n\t".contains(byte)));

    // Nothing that came before can hide a prompt on a new line.
    whole.feed(b"\nsw1#");
    assert_eq!(whole.last_line(), "sw1#");
    whole.cut(whole.lines().len());
    assert_eq!(whole.all(), whole.lines());
    split.wipe();
    assert!(split.all().is_empty() && !split.wiped().contains(&b'\n'));
}
