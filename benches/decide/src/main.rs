//! Times Noodle's decisions beside Cedar, Regorus and stock CEL, and prints the tables of `docs/speed-policy.md`.
//!
//! A word on the command line runs only the workloads and sections whose name contains it.

mod cedar;
mod noodle;
mod rego;
mod scale;
mod stock_cel;
mod timing;
mod workloads;

use serde_json::Value;
use timing::{Runner, microseconds};
use workloads::Workload;

/// Decides the request with this index: true if it is allowed.
type Decider<'a> = Box<dyn FnMut(usize) -> bool + 'a>;

/// One call, and the right answer to it.
pub struct Request {
    tool: usize,
    arguments: Value,
    allowed: bool,
}

fn main() {
    let filter = std::env::args().nth(1).unwrap_or_default();
    // These two come first, while the process is as cold and as small as a host that has just started.
    if "compile".contains(&filter) {
        scale::compile_time();
    }
    if "memory".contains(&filter) {
        scale::memory();
    }
    println!("\n| workload | Noodle | Cedar | Regorus | stock CEL | faster peer / Noodle | whole path |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    workloads::all().iter().filter(|workload| workload.name.contains(&filter)).for_each(compare);
    if "growth".contains(&filter) {
        scale::growth();
    }
    if "threads".contains(&filter) {
        scale::threads();
    }
}

fn compare(workload: &Workload) {
    let engine = noodle::Engine::new(workload);
    let deciders = [
        engine.decider(workload),
        cedar::decider(workload),
        rego::decider(workload),
        stock_cel::decider(workload),
    ];
    let mut runners: Vec<Runner<'_>> =
        deciders.into_iter().map(|decider| timing::checked(workload, decider)).collect();
    runners.push(engine.whole_path(workload));
    let times = timing::interleave(&mut runners);
    let ratio = times[1].min(times[2]) / times[0];
    let [noodle, cedar, rego, cel, whole] = [0, 1, 2, 3, 4].map(|index| microseconds(times[index]));
    println!("| {} | {noodle} | {cedar} | {rego} | {cel} | {ratio:.1}x | {whole} |", workload.name);
}
