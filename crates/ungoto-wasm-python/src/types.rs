//! Names of types that are the same in every module that has the type. `runtime/references.py` reads them.

use sha2::{Digest, Sha256};
use ungoto_python::{Expr, string_literal};
use ungoto_wasm::ir::{Type, Wasm};
use wasmparser::{AbstractHeapType, CompositeInnerType, FieldType, HeapType, StorageType, SubType};

/// The name of each declared type.
pub(crate) struct TypeNames(Vec<String>);

/// Whether it is a function type that its parameters and results tell from all others, as the host's are.
fn is_plain(set: &Wasm, index: u32) -> bool {
    let ty = &set.types[index as usize];
    let is_abstract = |ty: &Type| ty.as_reference_type().is_none_or(|ty| ty.type_index().is_none());
    ty.is_final
        && ty.supertype_idxs.is_empty()
        && set.func_type(index).is_some_and(|ty| ty.params().iter().chain(ty.results()).all(is_abstract))
}

fn parent(ty: &SubType) -> Option<u32> {
    ty.supertype_idxs.first()?.as_module_index()
}

fn kind(ty: &SubType) -> &'static str {
    match ty.composite_type.inner {
        CompositeInnerType::Struct(_) => "structref",
        CompositeInnerType::Array(_) => "arrayref",
        _ => "funcref",
    }
}

impl TypeNames {
    pub fn new(set: &Wasm) -> Self {
        let mut names = TypeNames(Vec::new());
        for group in &set.groups {
            let types = &set.types[group.start as usize..group.end as usize];
            if types.len() == 1 && is_plain(set, group.start) {
                names.0.push(format!("funcref:{}", names.structure(&types[0])));
                continue;
            }
            // Types nest without limit, so a name holds a digest of its group.
            let mut digest = Sha256::new();
            for ty in types {
                let parent = parent(ty).map(|index| names.declared(index)).unwrap_or_default();
                digest.update(format!("{} {} [{parent}] {};", kind(ty), ty.is_final, names.structure(ty)));
            }
            let digest: String = digest.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect();
            for (place, ty) in types.iter().enumerate() {
                let above = parent(ty).map_or(kind(ty).into(), |index| names.declared(index));
                names.0.push(format!("{above}:{digest}({place})"));
            }
        }
        names
    }

    /// A type of the group that is being named goes by its place there.
    fn declared(&self, index: u32) -> String {
        self.0.get(index as usize).cloned().unwrap_or_else(|| format!("#{}", index as usize - self.0.len()))
    }

    fn list(&self, types: &[Type], separator: &str) -> String {
        types.iter().map(|&ty| self.name(ty)).collect::<Vec<_>>().join(separator)
    }

    fn structure(&self, ty: &SubType) -> String {
        let field = |field: &FieldType| match field.element_type {
            StorageType::Val(ty) => format!("{} {},", field.mutable, self.name(ty)),
            packed => format!("{} {packed},", field.mutable),
        };
        match &ty.composite_type.inner {
            CompositeInnerType::Func(ty) => {
                format!("({})->({})", self.list(ty.params(), ","), self.list(ty.results(), ","))
            }
            CompositeInnerType::Struct(ty) => ty.fields.iter().map(field).collect(),
            CompositeInnerType::Array(ty) => field(&ty.0),
            CompositeInnerType::Cont(_) => String::new(),
        }
    }

    fn name(&self, ty: Type) -> String {
        let Type::Ref(reference) = ty else { return ty.to_string() };
        let heap = match reference.heap_type() {
            HeapType::Abstract { ty: AbstractHeapType::None, .. } => "nullref".into(),
            HeapType::Abstract { ty, .. } => format!("{ty:?}ref").replace("No", "null").to_lowercase(),
            HeapType::Concrete(index) | HeapType::Exact(index) => {
                self.declared(index.as_module_index().expect("a module names types by index"))
            }
        };
        if reference.is_nullable() { heap } else { heap + "!" }
    }

    /// The name of a value type, as a Python string.
    pub fn literal(&self, ty: Type) -> String {
        string_literal(&self.name(ty))
    }

    /// What makes the runtime's object for a declared type.
    pub fn definition(&self, set: &Wasm, index: u32) -> Expr {
        let key = &self.0[index as usize];
        let Some(ty) = set.func_type(index) else {
            return Expr::runtime("_object_type").call([Expr::name("linker"), Expr::string(key)]);
        };
        let mut args = vec![self.list(ty.params(), " "), self.list(ty.results(), " ")];
        // The runtime works out the key of a plain type.
        if !key.starts_with("funcref:(") {
            args.push(key.clone());
        }
        Expr::runtime("_Type").call(args.iter().map(|arg| Expr::string(arg)))
    }
}
