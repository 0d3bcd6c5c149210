//! `--cffi`: what DWARF tells of a module's exports, for `runtime/cffi/` to make `ffi` and `lib` of.

mod entries;
mod macros;
mod script;
mod stubs;
mod symbols;
mod types;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use ungoto_ir::{Error, Result, SharedSort};
use ungoto_wasm::Module;
use ungoto_wasm::analysis::retention::Retention;
use ungoto_wasm::ir::{Export, Type as WasmType};
use wasmparser::ExternalKind;

use self::entries::{Entries, EntryId, Scope};
use self::symbols::{Symbols, exported_address};
use self::types::{Layout, Type, TypeId, Types, keyword};

/// The functions of the C library that is linked in, which may have no DWARF: the types, as
/// [`Types::allocator`] numbers them, and the parameters' names.
const ALLOCATORS: [(&str, usize, &[usize], &[&str]); 4] = [
    ("malloc", 0, &[1], &["size"]),
    ("calloc", 0, &[1, 1], &["count", "size"]),
    ("realloc", 0, &[0, 1], &["pointer", "size"]),
    ("free", 2, &[0], &["pointer"]),
];

/// A module's C declarations.
#[derive(Default)]
pub(crate) struct Library<'a> {
    types: Vec<(Type<'a>, Layout)>,
    /// By names such as `struct point` and `point_t`.
    named: BTreeMap<String, TypeId>,
    functions: BTreeMap<&'a str, Function<'a>>,
    variables: BTreeMap<&'a str, Variable>,
    /// The enumerators and the integer macros.
    constants: BTreeMap<&'a str, i128>,
    /// The exported functions and variables that DWARF doesn't describe.
    untyped: Vec<&'a str>,
    errno_address: Option<u64>,
}

struct Function<'a> {
    ty: TypeId,
    /// Empty where one has no name.
    parameters: Vec<&'a str>,
    /// The places, among WebAssembly's parameters, of those that it is known not to keep.
    borrowed: Vec<usize>,
}

struct Variable {
    ty: TypeId,
    address: u64,
    is_mutable: bool,
}

/// Whether an export comes from the C library or its start-up code, which may have DWARF when the user's C has none.
fn is_toolchains(name: &str) -> bool {
    ["_", "emscripten_"].iter().any(|prefix| name.starts_with(prefix))
        || ["errno", "fflush", "strerror", "setThrew"].contains(&name)
        || ALLOCATORS.iter().any(|each| each.0 == name)
}

/// Lets C's function pointers be called and made by the host, so their table is no longer the module's alone.
pub(crate) fn open_table(module: &mut Module) {
    if let Some(table) = module.set.tables.first_mut() {
        table.fixed_contents = None;
    }
}

fn lacking(what: &str, help: &str) -> Error {
    Error::invalid(format!("`--cffi` needs {what}")).with_help(help)
}

fn without_dwarf() -> Error {
    lacking(
        "the types of the module's exports, and it has no DWARF for them",
        "compile each C file with `-g`, and `-fdebug-macro` for macros; link without `-s` or `--strip-debug`",
    )
}

fn check_allocator(module: &Module) -> Result<()> {
    let set = &module.set;
    if set.memories.first().is_some_and(|memory| memory.memory64) {
        return Err(Error::unsupported("`--cffi` knows only wasm32").with_help("compile for 32 bits"));
    }
    let has = |name, results: &[WasmType]| {
        let ty = set.export(name, ExternalKind::Func).map(|function| set.signature_of(function));
        ty.is_some_and(|ty| ty.params() == [WasmType::I32] && ty.results() == results)
    };
    if set.memories.is_empty() || !has("malloc", &[WasmType::I32]) || !has("free", &[]) {
        let help = "link with `-Wl,--export=malloc,--export=free`, or for emcc with \
                    `-sEXPORTED_FUNCTIONS=_malloc,_free`; compile with `-g` too";
        return Err(lacking("the module to export `malloc` and `free`", help));
    }
    Ok(())
}

impl<'a> Library<'a> {
    pub fn read(module: &'a Module) -> Result<Self> {
        let dwarf = module.dwarf().ok_or_else(without_dwarf)?;
        check_allocator(module)?;
        let entries = Entries::read(module, &dwarf)?;
        let symbols = Symbols::new(module, &entries)?;
        let described =
            Vec::from_iter(module.set.exports.iter().map(|export| (export, symbols.find(export))));

        // Where two units give a name different meanings, that of the library's interface counts.
        let own =
            described.iter().filter(|(export, _)| !is_toolchains(&export.name)).filter_map(|pair| pair.1);
        let public_units: FxHashSet<usize> = own.map(|entry| entries.all[entry].unit).collect();
        let mut order =
            Vec::from_iter((0..entries.all.len()).filter(|&id| entries.all[id].scope != Scope::Inner));
        order.shared_sort_by_key(|&id| !public_units.contains(&entries.all[id].unit));

        let mut library = Library::default();
        let mut types = Types::new(&entries, &order)?;
        for (export, entry) in described {
            library.add_export(module, &entries, &mut types, export, entry)?;
        }
        if public_units.is_empty() && !library.untyped.is_empty() {
            return Err(without_dwarf());
        }
        library.add_type_names(&entries, &mut types, &order)?;
        library.add_enumerators(&types);
        library.find_borrowed(module, &types)?;
        library.errno_address = symbols.errno_address();

        let mut units = Vec::from_iter(0..entries.units.len());
        units.shared_sort_by_key(|unit| !public_units.contains(unit));
        let units = units.into_iter().map(|unit| entries.units[unit].unit_ref(&dwarf));
        let macros = macros::integers(module, units, &macros::Scope { library: &library, types: &types })?;
        for (name, value) in macros {
            library.constants.entry(name).or_insert(value);
        }
        library
            .constants
            .retain(|name, _| !library.functions.contains_key(name) && !library.variables.contains_key(name));
        library.types = types.all;
        Ok(library)
    }

    fn add_export(
        &mut self,
        module: &Module,
        entries: &Entries<'a>,
        types: &mut Types<'_, 'a>,
        export: &'a Export,
        entry: Option<EntryId>,
    ) -> Result<()> {
        let name = export.name.as_str();
        let allocator = ALLOCATORS.iter().find(|each| each.0 == name && export.kind == ExternalKind::Func);
        match (entry, allocator) {
            (None, Some(&(_, result, params, parameters))) => {
                let ty = types.allocator(result, params);
                self.functions
                    .insert(name, Function { ty, parameters: parameters.into(), borrowed: Vec::new() });
            }
            (Some(entry), _) if export.kind == ExternalKind::Func => {
                let parameters = entries.children(entry, gimli::DW_TAG_formal_parameter);
                let parameters = parameters.map(|each| entries.all[each].name.unwrap_or_default()).collect();
                self.functions.insert(
                    name,
                    Function { ty: types.described_by(Some(entry))?, parameters, borrowed: Vec::new() },
                );
            }
            (Some(entry), _) if let Some(address) = exported_address(module, export) => {
                let declared = entries.type_of(entry)?;
                let is_mutable =
                    declared.is_none_or(|ty| entries.all[ty].tag != Some(gimli::DW_TAG_const_type));
                self.variables
                    .insert(name, Variable { ty: types.described_by(declared)?, address, is_mutable });
            }
            _ if matches!(export.kind, ExternalKind::Func | ExternalKind::Global) && !is_toolchains(name) => {
                self.untyped.push(name);
            }
            _ => {}
        }
        Ok(())
    }

    /// A type inside a namespace gets a name only if the exports lead to it. C++ and Rust have thousands.
    fn add_type_names(
        &mut self,
        entries: &Entries<'a>,
        types: &mut Types<'_, 'a>,
        order: &[EntryId],
    ) -> Result<()> {
        let reached = std::mem::take(&mut types.tagged);
        let at_file_scope = order.iter().copied().filter(|&id| entries.all[id].scope == Scope::File);
        for id in reached.into_iter().chain(at_file_scope) {
            let entry = &entries.all[id];
            if keyword(entry.tag).is_none() && entry.tag != Some(gimli::DW_TAG_typedef) {
                continue;
            }
            let ty = types.described_by(Some(id))?;
            let Some(name) = entry.name.filter(|name| !name.contains([' ', '<'])) else { continue };
            if let Some(keyword) = keyword(entry.tag) {
                self.named.entry(format!("{keyword} {name}")).or_insert(ty);
            }
            if entry.tag == Some(gimli::DW_TAG_typedef) || entry.scope == Scope::Namespace {
                self.named.entry(name.into()).or_insert(ty);
            }
        }
        Ok(())
    }

    /// The copy of a `bytes` argument can then be freed as soon as the call ends.
    fn find_borrowed(&mut self, module: &Module, types: &Types<'_, 'a>) -> Result<()> {
        let mut retention = Retention::new(module);
        let takes_bytes = |&ty: &TypeId| match *types.without_typedefs(ty) {
            Type::Pointer(item) => {
                types.all[item].1.size.unwrap_or(1) == 1
                    && matches!(types.without_typedefs(item), Type::Primitive(_))
            }
            _ => false,
        };
        for export in module.set.exports.iter().filter(|export| export.kind == ExternalKind::Func) {
            let Some(function) = self.functions.get_mut(export.name.as_str()) else { continue };
            let Type::Function { params, .. } = &types.all[function.ty].0 else { continue };
            // Structs by value may shift the places. The answer is then for another parameter, and still true.
            let words = module.set.signature_of(export.index).params().len();
            for place in (0..words.min(params.len())).filter(|&place| takes_bytes(&params[place])) {
                if !retention.may_keep(export.index, place)? {
                    function.borrowed.push(place);
                }
            }
        }
        Ok(())
    }

    fn add_enumerators(&mut self, types: &Types<'_, 'a>) {
        for (ty, _) in &types.all {
            if let Type::Enum { enumerators, .. } = ty {
                for &(name, value) in enumerators {
                    self.constants.entry(name).or_insert(value);
                }
            }
        }
    }
}
