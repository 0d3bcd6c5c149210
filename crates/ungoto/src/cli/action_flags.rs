//! The flags that only action code has.

use ungoto_ir::{Error, ErrorKind, Result};

use crate::input::InputKind;
use crate::{ActionEngine, ActionOptions};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Engine {
    /// Compiled Python
    Compiled,
    /// The kernel's interpreter of the instruction graph
    Graph,
    /// The interpreter of the IR, for `run` on WebAssembly; it needs no Python
    Interp,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Action code options")]
pub(super) struct ActionFlags {
    /// What runs the functions
    #[arg(long, value_name = "ENGINE", default_value = "compiled", help_heading = "Compiler options")]
    engine: Engine,

    /// Compile as the Modelverse's own JIT does, to measure against
    #[arg(long, conflicts_with_all = ["engine", "level", "passes"])]
    baseline: bool,

    /// Load the shared root from FILE, and save it there at the end, also after Ctrl-C
    #[arg(long, value_name = "FILE")]
    state: Option<String>,

    /// Write each statement's place to standard error
    #[arg(long)]
    trace: bool,

    /// Collect garbage very often, and fail on any use of it
    #[arg(long)]
    gc_stress: bool,
}

impl ActionFlags {
    pub(super) fn interprets_ir(&self) -> bool {
        self.engine == Engine::Interp
    }

    pub(super) fn options(&self, kind: InputKind, stats: bool) -> Result<ActionOptions> {
        let flags = [
            ("--engine graph", self.engine == Engine::Graph),
            ("--baseline", self.baseline),
            ("--state", self.state.is_some()),
            ("--trace", self.trace),
            ("--gc-stress", self.gc_stress),
        ];
        if let Some((flag, _)) = flags.iter().find(|flag| flag.1 && (kind.is_wasm() || kind.is_cil())) {
            return Err(Error::new(ErrorKind::Usage, format!("`{flag}` applies only to action code (.alc)")));
        }
        let mut options = ActionOptions::default();
        options.engine = match self.engine {
            Engine::Graph => ActionEngine::Graph,
            Engine::Compiled if self.baseline => ActionEngine::Baseline,
            Engine::Compiled | Engine::Interp => ActionEngine::Compiled,
        };
        options.trace = self.trace;
        options.arguments.extend(self.state.iter().map(|file| format!("--state={file}")));
        options.arguments.extend(stats.then(|| "--stats".into()));
        options.arguments.extend(self.gc_stress.then(|| "--gc-stress".into()));
        Ok(options)
    }
}
