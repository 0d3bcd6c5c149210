//! One offline page that shows what each pass did to each function, for any instruction set.
//!
//! A [`Recorder`] watches a pipeline. It keeps each function's history as differences between snapshots, and
//! compresses that when the function is done. The page unpacks only the function that is on show.

mod code;
mod costs;
mod graph;
mod history;
mod page;
mod record;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ungoto_ir::{Error, ErrorKind, FuncId, Result, SharedSort};
use ungoto_opt::parallel_map;
use ungoto_opt::watch::{Sight, Watcher};

use crate::costs::Costs;
use crate::record::Record;

const MOST_NAMES_LISTED: usize = 8;

/// Collects what a pipeline shows, and makes the page of it.
#[derive(Default)]
pub struct Recorder {
    wanted: Option<String>,
    records: Mutex<BTreeMap<FuncId, Arc<Mutex<Record>>>>,
    module_steps: Mutex<Costs>,
    /// What the functions that were not wanted are called.
    others: Mutex<BTreeMap<FuncId, String>>,
}

/// After a panic the compilation fails anyway.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Recorder {
    /// Records the functions whose name or index is `wanted`, or else all.
    pub fn new(wanted: Option<&str>) -> Self {
        Recorder { wanted: wanted.map(String::from), ..Recorder::default() }
    }

    /// The HTML of what has been recorded, which is then forgotten.
    pub fn page(&self, title: &str) -> Result<String> {
        let records = std::mem::take(&mut *locked(&self.records));
        if records.is_empty()
            && let Some(wanted) = &self.wanted
        {
            return Err(self.missing(wanted));
        }
        let finish = |(function, record): (FuncId, Arc<Mutex<Record>>)| {
            std::mem::take(&mut *locked(&record)).into_entry(function)
        };
        let entries = parallel_map(records, finish);
        let mut costs = std::mem::take(&mut *locked(&self.module_steps));
        for entry in &entries {
            costs.add_all(&entry.costs);
            costs.add_all(&entry.savings);
        }
        Ok(page::write(title, &costs, &entries))
    }

    fn missing(&self, wanted: &str) -> Error {
        let others = locked(&self.others);
        let mut names: Vec<&String> = others.values().collect();
        let lowercase = wanted.to_lowercase();
        names.shared_sort_by_key(|name| !name.to_lowercase().contains(&lowercase));
        let listed: Vec<_> = names.iter().take(MOST_NAMES_LISTED).map(|name| format!("{name:?}")).collect();
        let help = match names.len() {
            0 => "the input has no function to compile".into(),
            count => {
                let more = if count > MOST_NAMES_LISTED { ", ..." } else { "" };
                format!("`--function` takes a name or an index: {}{more}", listed.join(", "))
            }
        };
        Error::new(ErrorKind::Usage, format!("no function {wanted:?} is compiled")).with_help(help)
    }
}

impl Watcher for Recorder {
    fn watches(&self, function: FuncId, name: Option<&str>) -> bool {
        let Some(wanted) = self.wanted.as_deref() else { return true };
        let is_wanted = name == Some(wanted) || wanted.parse() == Ok(function.index());
        if !is_wanted {
            let label = || name.map_or_else(|| function.index().to_string(), String::from);
            locked(&self.others).entry(function).or_insert_with(label);
        }
        is_wanted
    }

    fn see(&self, function: FuncId, name: Option<&str>, sight: Sight) {
        let fresh = || Arc::new(Mutex::new(Record::new(name.map(String::from))));
        let record = locked(&self.records).entry(function).or_insert_with(fresh).clone();
        locked(&record).see(sight);
    }

    fn see_module_step(&self, step: &'static str, time: Duration) {
        locked(&self.module_steps).note_run(step, time);
    }
}
