//! The names of the runtime that generated code uses.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::Expr;

/// A set of names, from which [`Runtime::bundle`](crate::Runtime::bundle) starts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs(BTreeSet<Cow<'static, str>>);

impl Needs {
    /// Adds one name.
    pub fn add(&mut self, name: impl Into<Cow<'static, str>>) {
        self.0.insert(name.into());
    }

    /// Adds the names of `other`.
    pub fn merge(&mut self, other: Needs) {
        self.0.extend(other.0);
    }

    /// Takes over the needs of `expr`, whose text may then be used freely.
    pub fn note(&mut self, mut expr: Expr) -> Expr {
        self.0.extend(expr.take_needs());
        expr
    }

    /// Whether `name` is among them.
    pub fn contains(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    /// Each name once, in alphabetical order.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|name| &**name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Operator, Precedence};

    #[test]
    fn every_way_of_building_keeps_the_needs_of_its_parts() {
        let [a, b, c, d, e, f, g, h, i] = ["a", "b", "c", "d", "e", "f", "g", "h", "i"].map(Expr::runtime);
        let test = a.call([b.minus()]).negated().negated().binary(Operator::Less, c.index(d)).negated();
        let items = Expr::tuple([Expr::list([e]), Expr::dict([(f, g)]), Expr::name("local")]);
        let rest = h.attribute("x").surrounded("(yield ", ")", Precedence::Postfix).including(&i);

        let mut needs = Needs::default();
        let whole = needs.note(test.choose(items, rest));
        assert_eq!(whole.text(), "([e], {f: g}, local) if not a(-b) < c[d] else (yield h.x)");
        assert_eq!(needs.iter().collect::<String>(), "abcdefghi");
    }
}
