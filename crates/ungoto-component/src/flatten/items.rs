//! What a component's definitions evaluate to, and the index spaces that hold that.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use wasmparser::{ComponentExternalKind, ExternalKind, InstanceTypeDeclaration};

use crate::plan::{CoreInstance, CoreItem, Function};
use crate::types::{Signature, Type};

pub(super) type Exports<'a> = Rc<Vec<(&'a str, Item<'a>)>>;

#[derive(Clone)]
pub(super) enum Item<'a> {
    /// By its index among the component's core modules.
    Module(usize),
    /// A definition, and the scope that its outer aliases start from.
    Component(usize, usize),
    Instance(Exports<'a>),
    Function(Function),
    Type(TypeItem<'a>),
}

#[derive(Clone)]
pub(super) enum TypeItem<'a> {
    Value(Type),
    Function(Rc<Signature>),
    Resource(usize),
    /// Its declarations are evaluated anew for each import of it, since each has resources of its own.
    Instance(Rc<[InstanceTypeDeclaration<'a>]>, usize),
    Component,
}

/// The index spaces of one instantiation, or of one instance type.
#[derive(Default)]
pub(super) struct Scope<'a> {
    pub outer: Option<usize>,
    /// The component instance that it is.
    pub instance: usize,
    items: FxHashMap<u8, Vec<Item<'a>>>,
    core_items: FxHashMap<u8, Vec<CoreItem>>,
    pub core_instances: Vec<CoreInstance>,
}

impl<'a> Scope<'a> {
    pub fn inside(outer: Option<usize>, instance: usize) -> Self {
        Scope { outer, instance, ..Scope::default() }
    }

    pub fn add(&mut self, item: Item<'a>) {
        let kind = match item {
            Item::Module(_) => ComponentExternalKind::Module,
            Item::Component(..) => ComponentExternalKind::Component,
            Item::Instance(_) => ComponentExternalKind::Instance,
            Item::Function(_) => ComponentExternalKind::Func,
            Item::Type(_) => ComponentExternalKind::Type,
        };
        self.items.entry(kind as u8).or_default().push(item);
    }

    pub fn get(&self, kind: ComponentExternalKind, index: u32) -> Item<'a> {
        self.items[&(kind as u8)][index as usize].clone()
    }

    pub fn ty(&self, index: u32) -> TypeItem<'a> {
        let Item::Type(ty) = self.get(ComponentExternalKind::Type, index) else {
            unreachable!("it is among the types")
        };
        ty
    }

    pub fn resource(&self, index: u32) -> usize {
        let TypeItem::Resource(resource) = self.ty(index) else {
            unreachable!("validation has found a resource")
        };
        resource
    }

    pub fn signature(&self, index: u32) -> Rc<Signature> {
        let TypeItem::Function(signature) = self.ty(index) else {
            unreachable!("validation has found a function type")
        };
        signature
    }

    pub fn add_core(&mut self, kind: ExternalKind, item: CoreItem) {
        self.core_items.entry(kind as u8).or_default().push(item);
    }

    pub fn core(&self, kind: ExternalKind, index: u32) -> CoreItem {
        self.core_items[&(kind as u8)][index as usize].clone()
    }
}
