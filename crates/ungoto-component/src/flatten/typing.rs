//! Evaluates type definitions, and makes up what the host gives for an import.

use std::rc::Rc;

use ungoto_ir::{Error, Result};
use wasmparser::{
    ComponentDefinedType, ComponentType, ComponentTypeRef, ComponentValType, ExternalKind,
    InstanceTypeDeclaration, TypeBounds,
};

use super::Flattener;
use super::items::{Item, Scope, TypeItem};
use crate::plan::{Function, Resource, Source, Step};
use crate::types::{Kind, Signature, Type};

impl<'a> Flattener<'a> {
    fn value_type(&self, scope: usize, ty: ComponentValType) -> Type {
        match ty {
            ComponentValType::Primitive(primitive) => Type::Primitive(primitive),
            ComponentValType::Type(index) => match self.scopes[scope].ty(index) {
                TypeItem::Value(ty) => ty,
                _ => unreachable!("validation has found a value type"),
            },
        }
    }

    fn named_types(&self, scope: usize, list: &[(&str, ComponentValType)]) -> Vec<(String, Type)> {
        list.iter().map(|&(name, ty)| (name.into(), self.value_type(scope, ty))).collect()
    }

    fn defined_type(&mut self, scope: usize, ty: &ComponentDefinedType<'_>) -> Type {
        use ComponentDefinedType::*;
        let of = |ty| self.value_type(scope, ty);
        let names = |names: &[&str]| names.iter().map(ToString::to_string).collect();
        let kind = match ty {
            Primitive(primitive) => return Type::Primitive(*primitive),
            Record(fields) => Kind::Record(self.named_types(scope, fields)),
            Variant(cases) => {
                Kind::Variant(cases.iter().map(|case| (case.name.into(), case.ty.map(of))).collect())
            }
            List(item) => Kind::List(of(*item)),
            Tuple(items) => Kind::Tuple(items.iter().copied().map(of).collect()),
            Flags(flags) => Kind::Flags(names(flags)),
            Enum(cases) => Kind::Enum(names(cases)),
            Option(some) => Kind::Option(of(*some)),
            Result { ok, err } => Kind::Result(ok.map(of), err.map(of)),
            Own(index) => Kind::Own(self.scopes[scope].resource(*index)),
            Borrow(index) => Kind::Borrow(self.scopes[scope].resource(*index)),
            Map(..) | FixedLengthList(..) | Future(_) | Stream(_) => {
                unreachable!("validation refuses gated features")
            }
        };
        self.plan.types.add(kind)
    }

    fn add_resource(&mut self, resource: Resource) -> usize {
        self.plan.resources.push(resource);
        self.plan.resources.len() - 1
    }

    pub(super) fn define_type(&mut self, scope: usize, ty: ComponentType<'a>) {
        let item = match ty {
            ComponentType::Defined(defined) => TypeItem::Value(self.defined_type(scope, &defined)),
            ComponentType::Func(func) => {
                let result = func.result.map(|ty| self.value_type(scope, ty));
                TypeItem::Function(Rc::new(Signature {
                    params: self.named_types(scope, &func.params),
                    result,
                }))
            }
            ComponentType::Instance(declarations) => TypeItem::Instance(declarations.into(), scope),
            ComponentType::Component(_) => TypeItem::Component,
            ComponentType::Resource { dtor, .. } => {
                let resource = self.add_resource(Resource::Guest(self.scopes[scope].instance));
                let destructor = dtor.map(|function| self.scopes[scope].core(ExternalKind::Func, function));
                self.plan.steps.extend(destructor.map(|function| Step::Destructor(resource, function)));
                TypeItem::Resource(resource)
            }
        };
        self.scopes[scope].add(Item::Type(item));
    }

    /// `path` has the names that lead to the import.
    pub(super) fn host_item(
        &mut self,
        scope: usize,
        path: Vec<String>,
        ty: ComponentTypeRef,
    ) -> Result<Item<'a>> {
        self.check_limits(path.len())?;
        Ok(match ty {
            ComponentTypeRef::Func(index) => Item::Function(Function {
                signature: self.scopes[scope].signature(index),
                source: Source::Imported(path),
            }),
            ComponentTypeRef::Type(TypeBounds::Eq(index)) => Item::Type(self.scopes[scope].ty(index)),
            ComponentTypeRef::Type(TypeBounds::SubResource) => {
                Item::Type(TypeItem::Resource(self.add_resource(Resource::Host)))
            }
            ComponentTypeRef::Instance(index) => self.host_instance(self.scopes[scope].ty(index), &path)?,
            _ => {
                let message = format!(
                    "the import {:?} is a module or a component, which Python can't give",
                    path.join(".")
                );
                return Err(
                    Error::unsupported(message).with_help("compose the component with that one first")
                );
            }
        })
    }

    fn host_instance(&mut self, ty: TypeItem<'a>, path: &[String]) -> Result<Item<'a>> {
        let TypeItem::Instance(declarations, outer) = ty else {
            unreachable!("validation has found an instance type")
        };
        let scope = self.scopes.len();
        self.scopes.push(Scope::inside(Some(outer), 0));

        let mut exports = Vec::new();
        for declaration in declarations.iter().cloned() {
            self.check_limits(path.len())?;
            match declaration {
                InstanceTypeDeclaration::CoreType(_) => {}
                InstanceTypeDeclaration::Type(ty) => self.define_type(scope, ty),
                InstanceTypeDeclaration::Alias(alias) => self.alias(scope, alias),
                InstanceTypeDeclaration::Export { name, ty } => {
                    let item = self.host_item(scope, [path, &[name.name.into()]].concat(), ty)?;
                    self.scopes[scope].add(item.clone());
                    exports.push((name.name, item));
                }
            }
        }
        Ok(Item::Instance(Rc::new(exports)))
    }

    /// What an export shows of `item`. A function takes the type that it is given, for the names in that.
    pub(super) fn ascribed(&self, scope: usize, item: Item<'a>, ty: Option<ComponentTypeRef>) -> Item<'a> {
        match (item, ty) {
            (Item::Function(function), Some(ComponentTypeRef::Func(index))) => {
                Item::Function(Function { signature: self.scopes[scope].signature(index), ..function })
            }
            (Item::Instance(exports), Some(ComponentTypeRef::Instance(index)))
                if let TypeItem::Instance(declarations, _) = self.scopes[scope].ty(index) =>
            {
                let shown = declarations.iter().filter_map(|declaration| match declaration {
                    InstanceTypeDeclaration::Export { name, .. } => {
                        exports.iter().find(|export| export.0 == name.name).cloned()
                    }
                    _ => None,
                });
                Item::Instance(Rc::new(shown.collect()))
            }
            (item, _) => item,
        }
    }
}
