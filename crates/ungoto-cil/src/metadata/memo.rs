//! Tables that threads fill as they go.

use std::hash::Hash;
use std::ops::Index;

use elsa::sync::FrozenMap;
use rustc_hash::FxHashMap;

use crate::image::tables::Token;

/// The results of a function that always gives the same for the same key.
pub(crate) struct Memo<K, V>(FrozenMap<K, Box<V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Memo(FrozenMap::default())
    }
}

impl<K: Eq + Hash, V> Memo<K, V> {
    /// `compute` runs without a lock, so it may ask for other keys, and two threads may both run it.
    pub fn get(&self, key: K, compute: impl FnOnce() -> V) -> &V {
        self.0.get(&key).unwrap_or_else(|| self.0.insert(key, Box::new(compute())))
    }
}

/// What tokens of one kind mean. Those of the file are found without a lock.
pub(crate) struct Meanings<T> {
    pub(super) loaded: FxHashMap<Token, T>,
    added: Memo<Token, T>,
}

impl<T> Meanings<T> {
    pub(super) fn new(loaded: FxHashMap<Token, T>) -> Self {
        Meanings { loaded, added: Memo::default() }
    }

    pub(super) fn add(&self, token: Token, meaning: T) {
        self.added.get(token, || meaning);
    }

    pub fn get(&self, token: &Token) -> Option<&T> {
        self.loaded.get(token).or_else(|| self.added.0.get(token))
    }

    /// Whether the file itself has `token`.
    pub fn is_loaded(&self, token: Token) -> bool {
        self.loaded.contains_key(&token)
    }
}

impl<T> Index<&Token> for Meanings<T> {
    type Output = T;

    fn index(&self, token: &Token) -> &T {
        self.get(token).expect("an instruction's token was checked")
    }
}
