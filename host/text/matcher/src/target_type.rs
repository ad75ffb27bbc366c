//! The values of Salt's `tgt_type`.

/// How a target is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetType {
    Glob,
    List,
    Pcre,
    Grain,
    GrainPcre,
    Pillar,
    PillarPcre,
    PillarExact,
    Ipcidr,
    Compound,
    CompoundPillarExact,
    Nodegroup,
}

impl TargetType {
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "glob" => Self::Glob,
            "list" => Self::List,
            "pcre" => Self::Pcre,
            "grain" => Self::Grain,
            "grain_pcre" => Self::GrainPcre,
            "pillar" => Self::Pillar,
            "pillar_pcre" => Self::PillarPcre,
            "pillar_exact" => Self::PillarExact,
            "ipcidr" => Self::Ipcidr,
            "compound" => Self::Compound,
            "compound_pillar_exact" => Self::CompoundPillarExact,
            "nodegroup" => Self::Nodegroup,
            _ => return None,
        })
    }
}
