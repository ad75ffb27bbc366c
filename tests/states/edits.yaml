# The `file` states that edit, link, copy and move. Each case has a folder of its own, for which `D` stands.
#   STATE:   the state's arguments. Its name is `D/f` unless they give one
#   before:  the text of `f`, or `{path: contents}`, where `-> TARGET` makes a link
#   after:   the same, for what the folder must then hold. Other paths are not looked at, and null means none
#   fails:   words from the comment of a state that must fail and change nothing
#   repeats: the state reports a change at every run
#   differs: words from a row of the differences in docs/operate/files.md
#   first:   another state, with the ID `first`, that this one requires
files:
  states/motd.jinja: "Welcome to {{ site }}\n"
  states/nothing.jinja: "{% if false %}a{% endif %}"
  states/tree/a.conf: "a {{ site | default('none') }}\n"
  states/tree/skip.bak: "skip\n"
  states/tree/sub/b.conf: "b\n"
  states/treehouse/c.conf: "c\n"
pillar:
  ntp: {servers: [192.0.2.1], prefer: true}
cases:
  - {append: {text: "c\nd"}, before: "a\nb\n", after: "a\nb\nc\nd\n"}
  - {append: {text: [b, "x   y", 7]}, before: "a\n  b \nx y", after: "a\n  b \nx y\n7\n"}
  - {append: {text: ntp server 192.0.2.1}, before: "ntp server 192.0.2.11\n", after: "ntp server 192.0.2.11\nntp server 192.0.2.1\n"}
  - {append: {text: "a (b)* [c]"}, before: "a (b)* [c]\n", after: "a (b)* [c]\n"}
  - {append: {text: new}, after: "new\n"}
  - {append: {text: new, name: D/x/y/f, makedirs: true}, after: {x/y/f: "new\n"}}
  - {append: {source: "salt://motd.jinja", context: {site: ams}}, before: "a\n", after: "a\nWelcome to ams\n"}
  - {append: {text: b}, before: {real: "a\n", f: -> real}, after: {real: "a\nb\n", f: -> real}}
  - {append: {text: c}, before: "a\r\nb\r\n", after: "a\r\nb\r\nc\r\n", differs: A file with CRLF}
  - {append: {text: c}, before: "a\r\nb", after: "a\r\nb\r\nc\r\n", differs: A file with CRLF}
  - {append: {text: "a+b", ignore_whitespace: false}, before: "a+b\n", after: "a+b\n", differs: "`ignore_whitespace: False`"}
  - {append: {}, before: "a\n", fails: No text found, differs: "no text"}
  - {prepend: {text: [x, a]}, before: "a\nb\n", after: "x\na\nb\n"}
  - {prepend: {text: b, header: true}, before: "a\nb\n", after: "b\na\nb\n"}
  - {prepend: {text: x}, before: "\uFEFFa\n", after: "\uFEFFx\na\n", differs: byte order mark}

  - {replace: {pattern: '^port (\d+)$', repl: 'listen \1'}, before: "port 22\nx\nport 80\n", after: {f: "listen 22\nx\nlisten 80\n", f.bak: "port 22\nx\nport 80\n"}}
  - {replace: {pattern: A, repl: b, flags: [IGNORECASE], backup: false}, before: "a", after: {f: b, f.bak: null}}
  - {replace: {pattern: '^a.*', repl: a, count: 1, backup: .old, show_changes: false}, before: "a1\na2\n", after: {f: "a\na2\n", f.old: "a1\na2\n"}}
  - {replace: {pattern: '^key=.*', repl: key=1, append_if_not_found: true}, before: "a", after: "a\nkey=1\n"}
  - {replace: {pattern: '^old', repl: x, prepend_if_not_found: true, not_found_content: top}, before: "a\n", after: "top\na\n"}
  - {replace: {pattern: dir, repl: 'C:\temp\1', backslash_literal: true}, before: "dir\n", after: "C:\\temp\\1\n"}
  - {replace: {pattern: '\r$', repl: ''}, before: "a\r\nb\r\n", after: "a\nb\n"}
  - {replace: {pattern: a, repl: b, ignore_if_missing: true}, after: {f: null}}
  - {replace: {pattern: a, repl: b}, fails: file not found}
  - {replace: {pattern: a, repl: b, name: relative}, fails: not an absolute path}
  - {replace: {pattern: a, repl: b}, before: "a\0", fails: binary file}
  - {replace: {pattern: '^a=.*$', repl: a=2}, before: "a=1\r\nb\r\n", after: "a=2\r\nb\r\n", differs: A file with CRLF}
  - {replace: {pattern: '^a=.*', repl: a=ü}, before: !!binary YT0xCmNhZukK, after: !!binary YT3DvApjYWbpCg==, differs: not UTF-8}

  - {line: {mode: replace, match: '^\s*port', content: port 2}, before: "a\n  port 1\nb\n", after: "a\n  port 2\nb\n"}
  - {line: {mode: replace, match: b, content: b2, indent: false}, before: "a\n b", after: "a\nb2"}
  - {line: {mode: replace, match: nosuch, content: x}, before: "a\n", after: "a\n"}
  - {line: {mode: delete, match: '^b'}, before: "a\nb\nc\nb\n", after: "a\nc\n"}
  - {line: {mode: ensure, after: ^a, content: x}, before: "a\nb\n", after: "a\nx\nb\n"}
  - {line: {mode: ensure, before: ^b, content: x}, before: "a\nb\n", after: "a\nx\nb\n"}
  - {line: {mode: ensure, after: ^a, before: ^c, content: x}, before: "a\nb\nc\n", after: "a\nx\nc\n"}
  - {line: {mode: Insert, after: ^b, content: x, show_changes: false}, before: "a\nb", after: "a\nb\nx"}
  - {line: {mode: insert, before: ^a, content: x}, before: "a\n", after: "x\na\n"}
  - {line: {mode: ensure, after: ^a, before: ^d, content: x}, before: "a\nb\nc\nd\n", fails: more than one line}
  - {line: {mode: ensure, after: a, content: x}, before: "a\na\n", fails: more than expected}
  - {line: {mode: insert, after: nosuch, content: x}, before: "a\n", fails: Neither before or after}
  - {line: {mode: ensure, content: x}, before: "a\n", fails: Wrong conditions}
  - {line: {mode: ensure}, before: "a\n", fails: Content can only be empty}
  - {line: {content: x}, before: "a\n", fails: Mode was not defined}
  - {line: {mode: insert, location: end, content: x}, before: "a\n", after: "a\nx\n", differs: "`location: end`"}
  - {line: {mode: insert, location: start, content: x, create: true}, after: "x\n", differs: in its place already}
  - {line: {mode: ensure, after: a, content: x}, before: "  a\n", after: "  a\n  x\n", differs: in its place already}

  - {blockreplace: {marker_start: '# on', marker_end: '# off', content: "x\ny"}, before: "a\n  # on\nold\n  # off here\nb\n", after: "a\n  # on\nx\ny\n# off here\nb\n"}
  - {blockreplace: {content: "x\n", append_if_not_found: true}, before: a, after: "a\n#-- start managed zone --\nx\n#-- end managed zone --\n"}
  - {blockreplace: {marker_start: <, marker_end: '>', content: x, prepend_if_not_found: true, append_newline: false}, before: "a\r\n", after: "<\r\nx>\r\na\r\n"}
  - {blockreplace: {marker_start: <, marker_end: '>', source: "salt://motd.jinja", defaults: {site: ams}, insert_after_match: ^a, backup: false}, before: "a\nb\n", after: "a\n<\nWelcome to ams\n>\nb\n"}
  - {blockreplace: {marker_start: <, marker_end: '>', insert_before_match: ^b}, before: "a\nb\n", after: "a\n<\n\n>\nb\n"}
  - {blockreplace: {marker_start: <, marker_end: '>', source: "salt://nothing.jinja"}, before: "<\na\n>\n", fails: gives no text, differs: a source that gives no text}
  - {blockreplace: {content: x}, before: "a\n", fails: Markers were not found}
  - {blockreplace: {marker_start: <, marker_end: '>'}, before: "<\na\n", fails: Unterminated}
  - {blockreplace: {marker_start: <, marker_end: '>'}, before: "<\nmine\n<\n>\n", fails: comes again, differs: second start marker}

  - {comment: {regex: ^bind}, before: "bind a\nport 1\n", after: "#bind a\nport 1\n"}
  - {comment: {regex: ^nosuch}, before: "a\n", fails: Pattern not found}
  - {comment: {regex: nosuch, ignore_missing: true}, before: "a\n", after: "a\n"}
  - {uncomment: {regex: ^bind, char: ;}, before: "; bind a\n;port\n", after: " bind a\n;port\n"}
  - {uncomment: {regex: bind}, before: "  #bind a\n", fails: Pattern not found, differs: An indented line}
  - {comment: {regex: ^bind}, before: "bind a\n  bind b\n", after: "#bind a\n  bind b\n", differs: An indented line}

  - {symlink: {target: real}, after: {f: -> real}}
  - {symlink: {target: new}, before: {old/x: x, f: -> old}, after: {f: -> new, old/x: x}}
  - {symlink: {target: /nosuch, name: D/x/f, makedirs: true}, after: {x/f: -> /nosuch}}
  - {symlink: {target: t, force: true}, before: a, after: {f: -> t}}
  - {symlink: {target: t, force: true, backupname: kept}, before: {f/x: x, kept: old}, after: {f: -> t, kept/x: x}}
  - {symlink: {target: other, force: true}, before: {f: a, other: -> f}, fails: no link can replace it, differs: leads back}
  - {symlink: {target: t}, before: a, fails: exists where the symlink}
  - {symlink: {target: t, force: true}, before: {f/x: x}, fails: backupname, differs: where a link should be}

  - {copy: {source: D/s}, before: {s: a}, after: {s: a, f: a}}
  - {copy: {source: D/s, name: D/x/f, makedirs: true, mode: '0600'}, before: {s: a}, after: {x/f: a}}
  - {copy: {source: D/s}, before: {s: a, f: b}, after: b}
  - {copy: {source: D/s, force: true}, before: {s: a, f/x: b}, after: a, repeats: true}
  - {copy: {source: D/s, preserve: true}, before: {s/x/y: a, s/l: -> x}, after: {f/x/y: a, f/l: -> x}}
  - {copy: {source: D/s, subdir: true}, before: {s: a, f/x: b}, after: {f/s: a, f/x: b}}
  - {copy: {source: D/nosuch}, fails: is not present}
  - {copy: {source: D/f/s, force: true}, before: {f/s: a}, fails: holds the other, differs: onto itself}
  - {rename: {source: D/s}, before: {s: a}, after: {s: null, f: a}}
  - {rename: {source: D/s}, before: {s: a, f: b}, after: {s: a, f: b}}
  - {rename: {source: D/s, force: true}, before: {s/x: a, f/y: b}, after: {f/x: a, f/y: null}}
  - {rename: {source: D/f, force: true}, before: a, fails: holds the other, differs: onto itself}
  - {rename: {source: D/s, force: true}, before: {s: -> f, f: a}, fails: only a link to it, differs: leads back}
  - {rename: {source: D/s, name: D/f/, force: true}, before: {s: a, f/x: b}, fails: names a directory, differs: ends in a slash}
  - {copy: {source: D/s, name: D/f/, force: true}, before: {s: a, f/x: b}, fails: names a directory, differs: ends in a slash}
  - {copy: {source: D/s, name: D/f/, subdir: true}, before: {s: a, f/x: b}, after: {f/s: a, f/x: b}}
  - {touch: {name: D/x/f, makedirs: true}, after: {x/f: ""}, repeats: true}

  - {serialize: {dataset: {b: [1, x], a: {c: null}}}, after: "a:\n  c: null\nb:\n- 1\n- x\n"}
  - {serialize: {dataset_pillar: ntp, formatter: json, mode: '0640'}, before: "{}\n", after: "{\n  \"prefer\": true,\n  \"servers\": [\n    \"192.0.2.1\"\n  ]\n}\n"}
  - {serialize: {dataset: {a: {b: 2, c: 3}}, merge_if_exists: true}, before: "z: 0\na: {b: 1}\n", after: "a:\n  b: 2\n  c: 3\nz: 0\n"}
  - {serialize: {dataset: {a: 1}, merge_if_exists: true}, before: "# mine\na: 1\n", after: "# mine\na: 1\n"}
  - {serialize: {dataset: {a: 1}, serializer_opts: [explicit_start: true]}, after: "---\na: 1\n"}
  - {serialize: {dataset: {a: 1}, create: false}, after: {f: null}}
  - {serialize: {}, fails: Neither 'dataset'}
  - {serialize: {dataset_pillar: nosuch}, before: a, fails: does not exist, differs: "`dataset_pillar`"}

  - {recurse: {source: "salt://tree", template: jinja, context: {site: ams}, file_mode: 640}, after: {f/a.conf: "a ams\n", f/sub/b.conf: "b\n", f/c.conf: null}}
  - {recurse: {source: ["salt://nosuch", "salt://tree/"], include_pat: '*.conf', maxdepth: 0}, after: {f/skip.bak: null, f/sub: null}}
  - {recurse: {source: "salt://tree", clean: true, exclude_pat: 'E@\.bak$'}, before: {f/own.bak: a, f/old/x: b, f/stray: c, f/sub/b.conf: old}, after: {f/own.bak: a, f/old: null, f/stray: null, f/sub/b.conf: "b\n"}}
  - {recurse: {source: "salt://tree/sub", clean: true}, first: {managed: {name: D/f/own, contents: a}}, before: {f/own: "a\n", f/stray: c}, after: {f/own: "a\n", f/stray: null}}
  - {recurse: {source: "salt://tree/sub", clean: true}, before: {f/b.conf/x: a, out/y: b, f/link: -> ../out}, after: {f/b.conf: "b\n", f/link: null, out/y: b}}
  - {recurse: {source: "salt://tree/sub", clean: true, exclude_pat: '*.log'}, before: {f/old/x.log: a, f/old/y: b}, after: {f/old/x.log: a, f/old/y: null}, differs: "`exclude_pat`"}
  - {recurse: {source: "salt://nosuch", clean: true}, before: {f/x: a}, fails: none of the specified sources}
  - {recurse: {source: "salt://tree", mode: 644}, fails: "'mode' is not allowed"}
  - {recurse: {source: "salt://tree"}, before: a, fails: is not a directory}
