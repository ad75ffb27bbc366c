//! An id's own subscription. A TCP master sends most jobs only to a connection that has named a targeted id.

use proxyhost_types::{Value, map, msgpack};

use super::Contact;
use crate::error::Outcome;
use crate::member::Member;
use crate::wire::Connection;

impl Contact {
    pub async fn subscribe_as(&self, member: &Member) -> Outcome<Connection> {
        let _turn = self.dialling.acquire().await;
        let mut connection = self.subscribe().await?;
        connection.send(&self.identification(member).await?).await?;
        Ok(connection)
    }

    /// The message that makes a TCP master send an id's jobs to a connection.
    pub async fn identification(&self, member: &Member) -> Outcome<Vec<u8>> {
        let pair = self.pair_of(member).await?;
        let load =
            msgpack::encode_map(&map! { "id" => member.id(), "tok" => Value::Bytes(pair.token.clone()) });
        let sealed = Value::Bytes(self.granted()?.publish_key.secret.seal(&[&load]));
        Ok(msgpack::encode_map(&map! { "enc" => "aes", "load" => sealed, "version" => 3 }))
    }
}
