//! The classes of records, variants, enums and flags, and the module's names for them.

use ungoto_component::Kind;
use ungoto_python::string_literal;

use super::Generator;
use super::naming::{Public, all_of, cap_words, snake_case, upper_case};

impl Generator<'_> {
    /// That of a variant is the tuple of its cases' classes.
    pub(super) fn class(&mut self, index: usize) -> String {
        self.define(format!("_TYPE_{index}"), |this, global| {
            let name = this.naming.of_type(index);
            let made = |maker: &str, name: &str, members: Vec<String>| {
                format!("{maker}({}, {})", string_literal(name), string_literal(&members.join(" ")))
            };
            let value = match this.plan.types.kind(index) {
                Kind::Record(fields) => {
                    made("_record_class", &name, all_of(fields.iter().map(|field| &field.0), snake_case))
                }
                Kind::Enum(cases) => made("_enum_class", &name, all_of(cases, upper_case)),
                Kind::Flags(flags) => made("_flags_class", &name, all_of(flags, upper_case)),
                Kind::Variant(cases) => {
                    let named = all_of(cases.iter().map(|case| &case.0), cap_words).into_iter().zip(cases);
                    super::tuple(named.map(|(case, (_, payload))| {
                        made(
                            "_record_class",
                            &format!("{name}_{case}"),
                            payload.iter().map(|_| "value".into()).collect(),
                        )
                    }))
                }
                _ => unreachable!("other types are Python's own"),
            };
            format!("{global} = {value}\n")
        })
    }

    /// The statement that makes `_WIT_NAMES`.
    pub(super) fn public_names(&mut self) -> String {
        let public = std::mem::take(&mut self.naming.public);
        format!("_WIT_NAMES = {}\n", self.members(&public))
    }

    fn members(&mut self, members: &[(String, Public)]) -> String {
        let mut text = String::from("{\n");
        for (name, member) in members {
            let value = match member {
                Public::Type(index) if matches!(self.plan.types.kind(*index), Kind::Variant(_)) => {
                    format!("_union_of({})", self.class(*index))
                }
                Public::Type(index) => self.class(*index),
                Public::Case(index, place) => format!("{}[{place}]", self.class(*index)),
                Public::Resource(resource) => format!("_RESOURCE_{resource}"),
                Public::Interface(inner) => {
                    format!("_namespace({}, {})", string_literal(name), self.members(inner))
                }
            };
            text += &format!("    {}: {value},\n", string_literal(name));
        }
        text + "}"
    }
}
