//! What declarations are given by others, in the order of the giving.
//!
//! A thousand states may each give something to the same thousand others. All of it goes on one pile, and each
//! receiver gets spans of that pile, so the cost is the sum of the two numbers and not their product.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use proxyhost_types::Value;

use super::Declaration;
use super::requisites::Span;

#[derive(Default)]
pub struct Gifts {
    /// Counts the gifts, and so orders them.
    turn: usize,
    piles: Vec<Pile>,
    /// By receiver and subject.
    shares: IndexMap<(Declaration, &'static str), Share>,
}

#[derive(Default)]
struct Pile {
    items: Vec<Value>,
    /// When each item was added. A pile that is given whole has none.
    turns: Vec<usize>,
}

#[derive(Default)]
struct Share {
    /// The piles whose items come each in its own turn.
    open_piles: Vec<usize>,
    cuts: Vec<Cut>,
}

struct Cut {
    turn: usize,
    pile: usize,
    range: Range<usize>,
}

/// All that one declaration was given on one subject.
pub struct Received {
    pub receiver: Declaration,
    pub subject: &'static str,
    pub spans: Vec<Span>,
}

impl Gifts {
    /// Starts a pile for [`Gifts::add`]. Each of the receivers gets all that is added.
    pub fn open_pile(&mut self, receivers: &[Declaration], subject: &'static str) -> usize {
        let pile = self.closed_pile(Vec::new());
        for receiver in receivers {
            self.shares.entry((receiver.clone(), subject)).or_default().open_piles.push(pile);
        }
        pile
    }

    pub fn add(&mut self, pile: usize, item: Value) {
        self.turn += 1;
        self.piles[pile].items.push(item);
        self.piles[pile].turns.push(self.turn);
    }

    /// Makes a pile for [`Gifts::give_whole`].
    pub fn closed_pile(&mut self, items: Vec<Value>) -> usize {
        self.piles.push(Pile { items, turns: Vec::new() });
        self.piles.len() - 1
    }

    pub fn give_whole(&mut self, pile: usize, receiver: &Declaration, subject: &'static str) {
        self.turn += 1;
        let cut = Cut { turn: self.turn, pile, range: 0..self.piles[pile].items.len() };
        self.shares.entry((receiver.clone(), subject)).or_default().cuts.push(cut);
    }

    /// In the order of each one's first gift.
    pub fn hand_out(self) -> Vec<Received> {
        let mut shares: Vec<_> =
            self.shares.into_iter().map(|(key, share)| (key, share.in_order(&self.piles))).collect();
        shares.sort_by_key(|(_, cuts)| cuts.first().map(|cut| cut.turn));
        let lists: Vec<Arc<[Value]>> = self.piles.into_iter().map(|pile| pile.items.into()).collect();
        let span = |cut: Cut| Span { list: lists[cut.pile].clone(), range: cut.range };
        let received = |((receiver, subject), cuts): (_, Vec<Cut>)| Received {
            receiver,
            subject,
            spans: cuts.into_iter().map(span).collect(),
        };
        shares.into_iter().map(received).collect()
    }
}

impl Share {
    /// The tallest pile is cut only where something else came between two of its items.
    fn in_order(self, piles: &[Pile]) -> Vec<Cut> {
        let Self { mut open_piles, cuts: mut others } = self;
        open_piles.sort_by_key(|pile| piles[*pile].items.len());
        let Some(tallest) = open_piles.pop() else { return others };
        for pile in open_piles {
            let each = piles[pile].turns.iter().enumerate();
            others.extend(each.map(|(at, &turn)| Cut { turn, pile, range: at..at + 1 }));
        }
        others.sort_by_key(|cut| cut.turn);

        let turns = &piles[tallest].turns;
        let of_tallest = |range: Range<usize>| {
            (!range.is_empty()).then(|| Cut { turn: turns[range.start], pile: tallest, range })
        };
        let (mut cuts, mut done) = (Vec::new(), 0);
        for other in others {
            let before = turns.partition_point(|turn| *turn < other.turn);
            cuts.extend(of_tallest(done..before));
            cuts.push(other);
            done = before;
        }
        cuts.extend(of_tallest(done..turns.len()));
        cuts
    }
}
