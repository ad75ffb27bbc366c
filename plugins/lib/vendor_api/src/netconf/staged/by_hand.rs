//! A candidate that the user has opened or locked with Junos's own RPCs. Its edits end with the session, and cannot
//! be sent again: they may be meant for a private or an ephemeral database. So their loss is recorded in advance.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;

use super::{Client, Staged};

const LOST: &str = "the session has ended in which a candidate was opened by hand";

impl Staged {
    /// Sends an RPC that opens, edits or closes such a candidate. `None`, with nothing sent, for any other.
    pub fn send_by_hand(&mut self, client: &mut Client, rpc: &str, request: &str) -> Result<Option<Element>> {
        match rpc {
            "open-configuration" | "lock-configuration" => self.open(client, request).map(Some),
            "close-configuration" | "unlock-configuration" if self.by_hand => {
                self.close(client, request).map(Some)
            }
            "load-configuration" | "edit-config" if self.by_hand => {
                // Otherwise it would go to the shared candidate.
                self.check_not_dropped()?;
                client.rpc(request).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn open(&mut self, client: &mut Client, request: &str) -> Result<Element> {
        if self.is_waiting() {
            return Err(Error::execution(format!(
                "The candidate holds staged changes ({}); commit or discard them first",
                self.describe()
            )));
        }
        let answer = client.rpc(request)?;
        let mark = Self { by_hand: true, dropped: Some(LOST.into()), ..Self::empty(self.differ) };
        // With no record, its loss would go unseen.
        mark.save().inspect_err(|_| client.close())?;
        client.opened_by_hand = true;
        *self = Self { dropped: None, ..mark };
        Ok(answer)
    }

    fn close(&mut self, client: &mut Client, request: &str) -> Result<Element> {
        let answer = if client.opened_by_hand { client.rpc(request)? } else { Element::default() };
        client.opened_by_hand = false;
        self.dropped = Some(LOST.into());
        self.clear()?;
        Ok(answer)
    }

    /// Whether the session still has such a candidate.
    pub fn is_open_by_hand(&self) -> bool {
        self.by_hand && self.dropped.is_none()
    }
}

impl Client {
    /// Fails while the user has a candidate open, whose edits a change of ours would carry along or discard.
    pub fn check_none_open_by_hand(&self) -> Result<()> {
        if self.opened_by_hand {
            return Err(Error::execution(
                "a candidate was opened by hand; send close-configuration or unlock-configuration first",
            ));
        }
        Ok(())
    }
}
