//! `cargo xtask`: the tests, suites and benchmarks that take more than `cargo test`.

mod component_spec;
mod fuzz;
mod spec;
mod tools;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run the Rust tests, then the Python tests that are quick
    Test {
        /// Run the slow Python tests too
        #[arg(long)]
        slow: bool,

        /// Arguments for pytest. All tests that they choose run, slow or not
        #[arg(allow_hyphen_values = true)]
        pytest: Vec<OsString>,
    },
    /// Run rustfmt, clippy, ruff and mypy
    Lint,
    /// Check the library's public API against its listing
    Api {
        /// Rewrite the listing
        #[arg(long)]
        update: bool,
    },
    Spec(spec::Args),
    /// Compare random modules before and after ungoto, with wasmtime as the oracle
    #[command(disable_help_flag = true)]
    Smith {
        #[arg(allow_hyphen_values = true)]
        rest: Vec<OsString>,
    },
    /// The same for the random modules of Binaryen's `wasm-opt -ttf`, at every level and to both targets
    #[command(disable_help_flag = true)]
    Binaryen(ScriptArgs),
    /// The same for csmith's random C programs, built by clang
    #[command(disable_help_flag = true)]
    Csmith(ScriptArgs),
    Fuzz(fuzz::Args),
    /// Run the Component Model's `.wast` scripts through Python, and as optimized WebAssembly on wasmtime
    ComponentSpec(component_spec::Args),
    /// Run the preview 1 programs of WASI's own test suite
    #[command(disable_help_flag = true)]
    WasiSuite(ScriptArgs),
    /// Check modules from npm packages, through those packages
    #[command(disable_help_flag = true)]
    Published(ScriptArgs),
    /// Check the output of a corpus of WASI programs
    #[command(disable_help_flag = true)]
    Corpus(ScriptArgs),
    /// Check that Roslyn, and Mono's compiler and libraries, do the same once they are optimized
    #[command(disable_help_flag = true)]
    CilSelfCheck(ScriptArgs),
    /// Install the last commit with cargo, with pip and as a wheel, and run the README's examples with each
    #[command(disable_help_flag = true)]
    Installs {
        #[arg(allow_hyphen_values = true)]
        rest: Vec<OsString>,
    },
    /// Time generated code beside its peers, or time the compiler
    #[command(disable_help_flag = true)]
    Bench(ScriptArgs),
    /// Time a generated program's first start, and its later ones
    #[command(disable_help_flag = true)]
    BenchStart(ScriptArgs),
    /// Time a call through `lib` of `--cffi`, beside one through `exports`
    #[command(disable_help_flag = true)]
    BenchCffi(ScriptArgs),
    /// Time passing a large string or list of bytes to a component and from it
    #[command(disable_help_flag = true)]
    BenchComponent(ScriptArgs),
    /// Compare `--asyncify` with wasm-opt's, on programs that are unwound at every import
    #[command(disable_help_flag = true)]
    BenchAsyncify(ScriptArgs),
    /// Compare `emcc` with ungoto as its wasm-opt, and with Binaryen's
    #[command(disable_help_flag = true)]
    BenchEmcc(ScriptArgs),
    /// Compare the WebAssembly target with wasm-opt
    #[command(disable_help_flag = true)]
    BenchWasm(ScriptArgs),
    /// Compare release builds of .NET programs with their optimized selves
    #[command(disable_help_flag = true)]
    BenchCil(ScriptArgs),
    /// Time action code on the graph interpreter, the baseline and one level
    #[command(disable_help_flag = true)]
    BenchModelverse(ScriptArgs),
    /// Time mutable action code with and without the Python package's compiler
    #[command(disable_help_flag = true)]
    BenchJit(PackageArgs),
    /// Time `ungoto.load` to a program's first result, beside compiling it whole
    #[command(disable_help_flag = true)]
    BenchLoad(PackageArgs),
    /// Compile and run the large modules of a generator, under a memory cap
    #[command(disable_help_flag = true)]
    Shapes(ScriptArgs),
}

/// These flags come first. The rest go to the script, `--help` too.
#[derive(clap::Args)]
struct ScriptArgs {
    /// The command to test [default: build it]
    #[arg(long, value_name = "EXE")]
    ungoto: Option<PathBuf>,

    /// The Python to run on [default: that of the tools' environment]
    #[arg(long, value_name = "EXE")]
    python: Option<PathBuf>,

    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    rest: Vec<OsString>,
}

impl ScriptArgs {
    fn run(self, script: &str, profile: &str) -> Result<()> {
        let ungoto = self.ungoto.map_or_else(|| tools::build_ungoto(profile), Ok)?;
        let python = self.python.map_or_else(tools::python, Ok)?;
        tools::run(Command::new(python).arg(tools::script(script)).args(self.rest).env("UNGOTO", ungoto))
    }
}

/// This flag comes first. The rest go to the script, `--help` too.
#[derive(clap::Args)]
struct PackageArgs {
    /// A Python that has the package [default: build it, for that of the tools' environment]
    #[arg(long, value_name = "EXE")]
    python: Option<PathBuf>,

    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    rest: Vec<OsString>,
}

impl PackageArgs {
    fn run(self, script: &str) -> Result<()> {
        let mut command = match self.python {
            Some(python) => Command::new(python),
            None => tools::python_with_package()?,
        };
        tools::run(command.arg(tools::script(script)).args(self.rest))
    }
}

fn test(slow: bool, pytest_args: &[OsString]) -> Result<()> {
    tools::run(tools::cargo().arg("test"))?;

    let mut pytest = tools::python_module("pytest")?;
    pytest.args(["--numprocesses=auto", "--maxprocesses=8", "--dist=loadgroup"]).args(pytest_args);
    if !slow && pytest_args.is_empty() {
        eprintln!("The slow tests are left out: `cargo xtask test --slow` runs them too");
        pytest.arg("--quick");
    }
    tools::run(pytest.env("UNGOTO", tools::build_ungoto("dev")?))
}

fn lint() -> Result<()> {
    tools::run(tools::cargo().args(["fmt", "--all", "--check"]))?;
    tools::run(tools::cargo().args([
        "clippy",
        "--workspace",
        "--all-targets",
        "--all-features",
        "--",
        "-D",
        "warnings",
    ]))?;
    tools::run(tools::python_module("ruff")?.arg("check"))?;
    tools::run(tools::python_module("ruff")?.args(["format", "--check"]))?;
    tools::run(&mut tools::python_module("mypy")?)
}

fn api(update: bool) -> Result<()> {
    let mut doc = tools::cargo();
    doc.args(["doc", "--package", "ungoto", "--lib", "--no-deps", "--no-default-features"]);
    doc.env("RUSTDOCFLAGS", "--deny warnings");
    let index = tools::artifact(&mut doc, |message| {
        message["filenames"][0].as_str().filter(|file| file.ends_with("index.html"))
    })?;
    let mut script = Command::new(tools::SYSTEM_PYTHON);
    tools::run(
        script.arg(tools::script("api.py")).arg(index.with_file_name("")).args(update.then_some("--update")),
    )
}

fn installs(args: &[OsString]) -> Result<()> {
    tools::run(Command::new(tools::python()?).arg(tools::script("installs.py")).args(args))
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Test { slow, pytest } => test(slow, &pytest),
        Task::Lint => lint(),
        Task::Api { update } => api(update),
        Task::Spec(args) => args.run(),
        Task::Smith { rest } => fuzz::run_tool("smith", rest),
        Task::Binaryen(args) => args.run("binaryen.py", "dev"),
        Task::Csmith(args) => args.run("csmith.py", "dev"),
        Task::Fuzz(args) => args.run(),
        Task::ComponentSpec(args) => args.run(),
        Task::WasiSuite(args) => args.run("wasi_suite.py", "dev"),
        Task::Published(args) => args.run("published.py", "dev"),
        Task::Corpus(args) => args.run("corpus.py", "dev"),
        Task::CilSelfCheck(args) => args.run("cil_self_check.py", "dev"),
        Task::Installs { rest } => installs(&rest),
        Task::Bench(args) => args.run("bench.py", "release"),
        Task::BenchStart(args) => args.run("bench_start.py", "release"),
        Task::BenchAsyncify(args) => args.run("bench_asyncify.py", "release"),
        Task::BenchEmcc(args) => args.run("bench_emcc.py", "release"),
        Task::BenchComponent(args) => args.run("bench_component.py", "dev"),
        Task::BenchCffi(args) => args.run("bench_cffi.py", "dev"),
        Task::BenchWasm(args) => args.run("bench_wasm.py", "release"),
        Task::BenchCil(args) => args.run("bench_cil.py", "dev"),
        Task::BenchModelverse(args) => args.run("bench_modelverse.py", "dev"),
        Task::BenchJit(args) => args.run("bench_jit.py"),
        Task::BenchLoad(args) => args.run("bench_load.py"),
        Task::Shapes(args) => args.run("shapes.py", "release"),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
