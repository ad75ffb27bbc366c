//! The target, with the `salt` command's flags.

use anyhow::Result;
use proxyhost_matcher::Target;
use proxyhost_options as opt;
use proxyhost_types::{Map, Value, map};

#[derive(clap::Args)]
#[command(next_help_heading = "Target")]
pub struct TargetArgs {
    /// A glob of ids, unless a flag says otherwise
    #[arg(value_name = "TARGET", help_heading = None)]
    text: String,
    #[command(flatten)]
    kind: Kind,
    /// What parts the steps of a grain or pillar target
    #[arg(long, value_name = "TEXT", default_value = ":")]
    delimiter: String,
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct Kind {
    /// A list of ids: sw1,sw2
    #[arg(short = 'L', long)]
    list: bool,
    /// A regular expression of ids
    #[arg(short = 'E', long)]
    pcre: bool,
    /// A grain and a glob: os:Ubuntu
    #[arg(short = 'G', long)]
    grain: bool,
    /// A grain and a regular expression
    #[arg(short = 'P', long)]
    grain_pcre: bool,
    /// A pillar key and a glob: role:core
    #[arg(short = 'I', long)]
    pillar: bool,
    /// A pillar key and a regular expression
    #[arg(short = 'J', long)]
    pillar_pcre: bool,
    /// An address or a network: 192.0.2.0/24
    #[arg(short = 'S', long)]
    ipcidr: bool,
    /// Several targets: 'G@os:Ubuntu and not sw*'
    #[arg(short = 'C', long)]
    compound: bool,
    /// A name under `nodegroups` in the config
    #[arg(short = 'N', long)]
    nodegroup: bool,
    /// Any target type by name, a matcher plugin's too: version 'osrelease<17.3'
    #[arg(long, value_name = "TYPE")]
    tgt_type: Option<String>,
}

impl TargetArgs {
    fn tgt_type(&self) -> &str {
        let kind = &self.kind;
        let flags = [
            (kind.list, "list"),
            (kind.pcre, "pcre"),
            (kind.grain, "grain"),
            (kind.grain_pcre, "grain_pcre"),
            (kind.pillar, "pillar"),
            (kind.pillar_pcre, "pillar_pcre"),
            (kind.ipcidr, "ipcidr"),
            (kind.compound, "compound"),
            (kind.nodegroup, "nodegroup"),
        ];
        match flags.into_iter().find(|(given, _)| *given) {
            Some((_, name)) => name,
            None => kind.tgt_type.as_deref().unwrap_or("glob"),
        }
    }

    /// The ids after `-L`, which commas or spaces part.
    pub fn listed(&self) -> Option<Vec<&str>> {
        if !self.kind.list {
            return None;
        }
        let ids = self.text.split(|c: char| c == ',' || c.is_whitespace());
        Some(ids.filter(|id| !id.is_empty()).collect())
    }

    /// The target as it was typed, if it is a glob.
    pub fn glob(&self) -> Option<&str> {
        if self.tgt_type() == "glob" { Some(&self.text) } else { None }
    }

    fn tgt(&self) -> Value {
        self.listed().map_or_else(|| self.text.as_str().into(), Value::from)
    }

    /// The target's part of a request.
    pub fn fields(&self) -> Map {
        map! { "tgt" => self.tgt(), "tgt_type" => self.tgt_type(), "delimiter" => &self.delimiter }
    }

    pub fn may_read_pillar(&self) -> bool {
        let compound =
            self.kind.compound && ["I@", "J@", "N@"].iter().any(|engine| self.text.contains(engine));
        self.kind.pillar || self.kind.pillar_pcre || self.kind.nodegroup || compound
    }

    /// `None` if the type may be a plugin's, which only an open device can answer for.
    pub fn compile(&self, opts: &Map) -> Result<Option<Target>> {
        if self.kind.tgt_type.is_some() {
            return Ok(None);
        }
        let nodegroups = opt::NODEGROUPS.read(opts)?;
        Ok(Some(Target::compile(&self.tgt(), self.tgt_type(), &self.delimiter, &nodegroups)?))
    }
}
