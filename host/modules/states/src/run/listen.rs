//! The reactions that `listen` and `listen_in` put at the end of a run.

use proxyhost_types::{Map, Value, map};

use super::graph::{Index, Node, has_changes};
use crate::compile::{Chunk, REQUISITES, targets};

/// The chunks to run, and by tag a failure for each name that stands for no state.
pub fn reactions(nodes: &[Node]) -> (Vec<Chunk>, Vec<(String, Map)>) {
    let (mut reactions, mut faults) = (Vec::new(), Vec::new());
    if !nodes.iter().any(|node| node.chunk.low.contains("listen") || node.chunk.low.contains("listen_in")) {
        return (reactions, faults);
    }
    let index = Index::new(nodes.iter().map(|node| &node.chunk));
    let changed = |at: &usize| nodes[*at].result.as_ref().is_some_and(has_changes);
    for (at, node) in nodes.iter().enumerate() {
        for requisite in ["listen", "listen_in"] {
            for (kind, name) in targets(node.chunk.low.get(requisite).unwrap_or(&Value::Nil)) {
                let named = index.find(&kind, &name.to_string());
                if named.is_empty() {
                    faults.push(fault(&kind, name));
                }
                let (sources, listeners) =
                    if requisite == "listen" { (named, vec![at]) } else { (vec![at], named) };
                if sources.iter().any(changed) {
                    reactions.extend(listeners.into_iter().map(|listener| reaction(&nodes[listener].chunk)));
                }
            }
        }
    }
    (reactions, faults)
}

fn reaction(chunk: &Chunk) -> Chunk {
    let mut low = chunk.reaction().low;
    low.insert("__id__", format!("listener_{}", chunk.id));
    low.retain(|key, _| !REQUISITES.iter().any(|name| key.as_str() == Some(name)));
    Chunk { marked: chunk.marked.clone(), ..Chunk::new(low) }
}

fn fault(kind: &str, name: &Value) -> (String, Map) {
    let result = map! {
        "comment" => format!("Referenced state {kind}: {name} does not exist"),
        "name" => format!("listen_{kind}:{name}"),
        "result" => false,
        "changes" => Map::new(),
    };
    (format!("Listen_Error_|-listen_{name}_|-listen_{kind}_|-Listen_Error"), result)
}
