//! The reactions that `listen` and `listen_in` put at the end of a run.

use std::collections::HashSet;

use proxyhost_types::{Map, map};

use super::graph::{CHUNK, Gap, Graph, HAS_CHANGES, Link};
use super::groups::Group;
use crate::compile::Chunk;

/// The chunks to run, and by tag a failure for each name that stands for no state. Each listener reacts once.
pub fn reactions(graph: &Graph) -> (Vec<Chunk>, Vec<(String, Map)>) {
    let (mut reactions, mut faults) = (Vec::new(), Vec::new());
    let (groups, mut woken) = (graph.groups(), HashSet::new());
    for (at, node) in graph.nodes().iter().enumerate() {
        for &Link { requisite, group } in &node.listens {
            faults.extend(graph.lost(group).map(fault));
            let (sources, listeners) =
                if requisite == "listen" { (group, Group(at)) } else { (Group(at), group) };
            if groups.traits(sources).has_any(HAS_CHANGES) {
                let listeners = groups.new_members(listeners, CHUNK, &mut woken);
                reactions.extend(listeners.into_iter().map(|Group(at)| reaction(&graph.node(at).chunk)));
            }
        }
    }
    (reactions, faults)
}

fn reaction(chunk: &Chunk) -> Chunk {
    chunk.reaction().with(map! { "__id__" => format!("listener_{}", chunk.id) }).without_requisites()
}

fn fault(Gap { kind, name }: &Gap) -> (String, Map) {
    let result = map! {
        "comment" => format!("Referenced state {kind}: {name} does not exist"),
        "name" => format!("listen_{kind}:{name}"),
        "result" => false,
        "changes" => Map::new(),
    };
    (format!("Listen_Error_|-listen_{name}_|-listen_{kind}_|-Listen_Error"), result)
}
