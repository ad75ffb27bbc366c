//! The interface `salt`.

use proxyhost_types::{Args, Map, msgpack};

use super::{State, unpack};
use crate::Tree;
use crate::bindings::{Reply, wit};

impl State {
    fn lookup(&self, tree: Tree, path: &[String]) -> Option<Vec<u8>> {
        self.env.lookup(tree, path).as_ref().map(msgpack::encode)
    }
}

impl wit::salt::Host for State {
    async fn call(&mut self, kind: String, name: String, args: Vec<u8>, kwargs: Vec<u8>) -> Reply<Vec<u8>> {
        let env = &*self.env;
        let keywords = unpack::<Option<Map>>(&kwargs, env)?.unwrap_or_default();
        let args = Args { positional: unpack(&args, env)?, keywords };
        Ok(msgpack::encode(&env.call(kind, name, args).await?))
    }

    async fn pillar(&mut self, path: Vec<String>) -> Option<Vec<u8>> {
        self.env.prepare_pillar(&path).await;
        self.lookup(Tree::Pillar, &path)
    }

    fn grains(&mut self, path: Vec<String>) -> Option<Vec<u8>> {
        self.lookup(Tree::Grains, &path)
    }

    async fn opts(&mut self, path: Vec<String>) -> Option<Vec<u8>> {
        if path.first().is_none_or(|key| key == "pillar") {
            self.env.prepare_pillar(&[]).await;
        }
        self.lookup(Tree::Opts, &path)
    }

    fn get_context(&mut self, key: String) -> Option<Vec<u8>> {
        self.env.get_context(&key)
    }

    fn set_context(&mut self, key: String, data: Option<Vec<u8>>) -> Reply<()> {
        Ok(self.env.set_context(&key, data)?)
    }

    fn secret(&mut self, name: String) -> Reply<String> {
        Ok(self.env.secret(&name)?)
    }
}
