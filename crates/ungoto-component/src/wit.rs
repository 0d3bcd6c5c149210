//! Types as WIT writes them.

use crate::plan::{Entries, Entry, Plan};
use crate::types::{Kind, Signature, Type};

/// The first name under which `entries` have what `is_wanted` looks for.
fn name_in<'a>(entries: &'a Entries, is_wanted: &dyn Fn(&Entry) -> bool) -> Option<&'a str> {
    entries.iter().find_map(|(name, entry)| match entry {
        Entry::Interface(inner) => name_in(inner, is_wanted),
        _ => is_wanted(entry).then_some(name),
    })
}

impl Plan {
    pub fn wit_signature(&self, signature: &Signature) -> String {
        let params: Vec<String> =
            signature.params.iter().map(|(name, ty)| format!("{name}: {}", self.wit_type(*ty))).collect();
        let result = signature.result.map(|ty| format!(" -> {}", self.wit_type(ty)));
        format!("func({}){}", params.join(", "), result.unwrap_or_default())
    }

    fn name_of(&self, is_wanted: &dyn Fn(&Entry) -> bool) -> String {
        name_in(&self.exports, is_wanted).or_else(|| name_in(&self.imports, is_wanted)).unwrap_or("_").into()
    }

    fn wit_type(&self, ty: Type) -> String {
        let index = match ty {
            Type::Primitive(primitive) => return primitive.to_string(),
            Type::Defined(index) => index,
        };
        let resource = |wanted: usize| {
            self.name_of(&|entry| matches!(entry, Entry::Resource(resource) if *resource == wanted))
        };
        match self.types.kind(index) {
            Kind::List(item) => format!("list<{}>", self.wit_type(*item)),
            Kind::Option(some) => format!("option<{}>", self.wit_type(*some)),
            Kind::Tuple(items) => format!(
                "tuple<{}>",
                items.iter().map(|&item| self.wit_type(item)).collect::<Vec<_>>().join(", ")
            ),
            Kind::Result(None, None) => "result".into(),
            Kind::Result(Some(ok), None) => format!("result<{}>", self.wit_type(*ok)),
            Kind::Result(ok, Some(error)) => format!(
                "result<{}, {}>",
                ok.map_or("_".into(), |ok| self.wit_type(ok)),
                self.wit_type(*error)
            ),
            Kind::Own(own) => resource(*own),
            Kind::Borrow(borrowed) => format!("borrow<{}>", resource(*borrowed)),
            _ => self.name_of(&|entry| matches!(entry, Entry::Type(named) if *named == ty)),
        }
    }
}
