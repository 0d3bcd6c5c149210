//! Which method a virtual call runs on an object of a known class (ECMA-335, II.10.3 and II.12.2).
//!
//! Only the plain cases are answered. Hiding, variance, default methods and generic methods are left to the runtime.

use super::attributes::{ACCESS, FINAL, NEW_SLOT, STATIC, VIRTUAL};
use super::codes;
use super::{Callable, Class, Metadata, Type};
use crate::image::tables::{METHOD, Token};

const PUBLIC: u32 = 6;

/// What one class says about a virtual method.
enum Found {
    Nothing,
    Method(Token),
}

impl Metadata<'_> {
    /// Whether `callvirt` of `method` can run no other.
    pub fn is_final(&self, method: Token) -> bool {
        self.member(method).is_some_and(|member| {
            self.attributes(member.defined) & (VIRTUAL | FINAL) != VIRTUAL || self.is_sealed(&member.class)
        })
    }

    /// The method that `callvirt` of `method` runs on an object of just the class `exact`.
    pub fn implementation(&self, exact: &Class, method: Token) -> Option<Token> {
        let callable = &self.callables[&method];
        let owner = self.class_of(callable.owner)?;
        if !callable.is_plain {
            return None;
        }

        let bases: Vec<Class> = self.bases(exact).collect();
        let (place, first) = match bases.iter().position(|base| *base == owner) {
            Some(place) => (place, method),
            None => self.interface_method(&bases, &owner, method)?,
        };

        let mut current = first;
        for class in bases[..place].iter().rev() {
            if self.is_final(current) {
                break;
            }
            if let Found::Method(found) = self.overrider(class, current)? {
                current = found;
            }
        }
        Some(current)
    }

    /// The method that implements `method` of `interface`, and the place among `bases` of the class that has it.
    fn interface_method(&self, bases: &[Class], interface: &Class, method: Token) -> Option<(usize, Token)> {
        for (place, class) in bases.iter().enumerate() {
            let listed: Vec<Class> = self.interfaces(class).collect::<Option<_>>()?;
            let by_name = self.explicit_override(class, method)?;
            let by_signature = self.virtual_twin(class, method)?;
            if listed.contains(interface) {
                return match (by_name, by_signature) {
                    (Found::Method(found), _) => Some((place, found)),
                    (_, Found::Method(found)) if self.flags(found)? & ACCESS == PUBLIC => {
                        Some((place, found))
                    }
                    _ => None,
                };
            }

            // The class may still implement the interface again, by way of one that it does list.
            let is_new = |found| self.flags(found).is_none_or(|flags| flags & NEW_SLOT != 0);
            let may_implement = matches!(by_name, Found::Method(_))
                || matches!(by_signature, Found::Method(found) if is_new(found))
                || listed.iter().any(|other| other.token == interface.token);
            if may_implement {
                return None;
            }
        }
        None
    }

    /// The method by which `class` overrides `method` of a class that it derives from.
    fn overrider(&self, class: &Class, method: Token) -> Option<Found> {
        let name = self.member_name(method)?.name;
        let defined = self.class_definition(class.token)?;
        let assembly = self.assembly(defined.assembly);
        let translation = self.translation(class)?;
        for &(declared, _) in &self.definition(defined).overrides {
            if assembly.member_name(declared)?.name == name {
                let owner = self.callables.get(&translation.token(declared)?)?.owner;
                let owner = self.class_definition(self.class_of(owner)?.token)?;
                if !self.definition(owner).is_interface {
                    return None;
                }
            }
        }

        match self.virtual_twin(class, method)? {
            Found::Method(found) if self.flags(found)? & NEW_SLOT != 0 => None,
            found => Some(found),
        }
    }

    /// The method that `class` names as its implementation of the interface's `method`.
    fn explicit_override(&self, class: &Class, method: Token) -> Option<Found> {
        let name = self.member_name(method)?.name;
        let wanted = &self.callables[&method];
        let defined = self.class_definition(class.token)?;
        let assembly = self.assembly(defined.assembly);
        for &(declared, body) in &self.definition(defined).overrides {
            if assembly.member_name(declared)?.name != name {
                continue;
            }
            let declared = self.callables.get(&self.translation(class)?.token(declared)?)?;
            let owners = [declared.owner, wanted.owner].map(|owner| self.named.get(&owner).map(|it| it.ty));
            if self.are_same(owners[0]?, owners[1]?)? && self.have_same_signature(declared, wanted)? {
                let is_own = body.table() == METHOD && assembly.member_name(body)?.owner == defined.token;
                return if is_own {
                    self.member_token(assembly.defined(body), class).map(Found::Method)
                } else {
                    None
                };
            }
        }
        Some(Found::Nothing)
    }

    /// The one virtual method of `class` with the name and the signature of `method`.
    fn virtual_twin(&self, class: &Class, method: Token) -> Option<Found> {
        let defined = self.class_definition(class.token)?;
        let assembly = self.assembly(defined.assembly);
        let mut found = Found::Nothing;
        for &candidate in assembly.find_members(defined.token, &self.member_name(method)?.name) {
            let candidate = assembly.defined(candidate);
            if candidate.token.table() != METHOD || self.attributes(candidate) & (VIRTUAL | STATIC) != VIRTUAL
            {
                continue;
            }
            let token = self.member_token(candidate, class)?;
            if self.have_same_signature(&self.callables[&token], &self.callables[&method])? {
                // Only generic arguments or modifiers can make two alike.
                if matches!(found, Found::Method(_)) || !self.is_no_more_generic(token, method) {
                    return None;
                }
                found = Found::Method(token);
            }
        }
        Some(found)
    }

    /// `M(T)` of a `C<int>` does not override `M(int)`, although their parameters come out the same.
    fn is_no_more_generic(&self, candidate: Token, method: Token) -> bool {
        let generics = |token| {
            let signature = self.member_name(token).map_or(&[][..], |member| member.signature);
            signature.iter().filter(|&&code| code == codes::TYPE_PARAMETER).count()
        };
        generics(candidate) <= generics(method)
    }

    fn have_same_signature(&self, one: &Callable, other: &Callable) -> Option<bool> {
        if one.params.len() != other.params.len() || one.is_plain != other.is_plain {
            return Some(false);
        }
        let mut are_same = self.are_same(one.result, other.result)?;
        for (&param, &other_param) in one.params.iter().zip(&other.params) {
            are_same &= self.are_same(param, other_param)?;
        }
        Some(are_same)
    }

    /// `None` for two types that only look alike, and may be one.
    fn are_same(&self, one: Type, other: Type) -> Option<bool> {
        (one == other || self.type_name(one) != self.type_name(other)).then_some(one == other)
    }

    fn flags(&self, method: Token) -> Option<u32> {
        Some(self.attributes(self.member(method)?.defined))
    }
}
