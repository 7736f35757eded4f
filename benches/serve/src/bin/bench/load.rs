//! A hundred bots make mixed calls over every interface, while assignments change and providers are killed.

use std::{
    collections::BTreeMap,
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    thread::sleep,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::{
    Project,
    doors::{self, Door, text},
    processes::{Process, descendants, field},
    program, site,
    timing::{target, time},
};

const BOTS: usize = 100;
/// The first ten use stdio, the next ten `messenger`, and the rest HTTP.
const ON_STDIO: usize = 10;
const ON_MESSENGER: usize = 10;
const BETWEEN_CALLS: Duration = Duration::from_millis(50);
const BETWEEN_CHANGES: Duration = Duration::from_millis(500);
const KINDS: [&str; 3] = ["room", "site", "computer"];

/// One assignment's phase, modulo 4: held, being taken away, gone, being given back.
type Phase = AtomicU64;

#[derive(Default)]
struct Tally {
    outcomes: BTreeMap<&'static str, u64>,
    times: Vec<f64>,
}

/// A seeded xorshift.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 16) as usize % bound
    }
}

fn id(kind: &str, bot: usize) -> String {
    if kind == "site" { "127.0.0.1".into() } else { format!("own-{bot}") }
}

fn project(site: &str) -> Project {
    let project = Project::new(None, "");
    let mut text = format!(
        "[providers.web]\nallow = ['{site}']
        [connections.greeter]\ncommand = [{:?}]
        [[connections.greeter.marks]]\ntools = ['*']\nresource = 'room'\nat = '/room'\n",
        program("unchecked")
    );
    for bot in 0..BOTS {
        let assigned = KINDS.map(|kind| format!("{kind} = ['{}']", id(kind, bot))).join(", ");
        text += &format!(
            "[bots.b{bot}]\nworkspace = '../{bot}'\ngrants = ['greeter', 'web']\nassigned = {{ {assigned} }}\n"
        );
        text += &format!("[resources.computer.own-{bot}]\n");
        project.write(&format!("{bot}/note"), format!("of {bot}."));
        project.write(&format!("{bot}/.env"), "secret");
    }
    project.write(".noodle/noodle.toml", text);
    project
}

/// Makes one call, and says what became of it.
fn call(door: &mut Door, bot: usize, phases: &[Phase; 3], site: &str, dice: &mut Dice) -> &'static str {
    let (other, choice) = ((bot + 1) % BOTS, dice.below(9));
    let run = |owner| json!({"computer": id("computer", owner), "command": "echo $((6 * 7))"});
    let (tool, arguments, expected): (_, Value, _) = match choice {
        0 => {
            ("greeter/greet", json!({"room": id("room", bot), "name": "Ada"}), Some(format!("in own-{bot}!")))
        }
        1 => ("web/fetch", json!({"url": format!("http://{site}/3")}), Some("Entry 2".into())),
        2 => ("computer/run", run(bot), Some("42".into())),
        3 | 4 => ("files/read", json!({"path": "note"}), Some(format!("of {bot}."))),
        5 => ("greeter/greet", json!({"room": id("room", other), "name": "Ada"}), None),
        6 => ("computer/run", run(other), None),
        7 => ("files/read", json!({"path": format!("../{other}/note")}), None),
        _ => ("files/read", json!({"path": ".env"}), None),
    };
    let phase = || phases.get(choice).map_or(0, |phase| phase.load(SeqCst));
    let (before, result, after) = (phase(), door(tool, &arguments), phase());
    let (is_held, is_gone) = (before == after && before % 4 == 0, before == after && before % 4 == 2);
    let is_refused = result["_meta"]["noodle/refusal"].is_object() || text(&result).contains("There is no ");
    let outcome = match expected.filter(|_| !is_gone) {
        None if is_refused => "refused",
        None => "WRONGLY ALLOWED",
        Some(_) if is_refused && is_held => "WRONGLY REFUSED",
        Some(_) if is_refused => "refused",
        Some(_) if result["isError"] == true && choice < 3 => {
            "failed, as a killed or stopped provider's call does"
        }
        Some(expected) if text(&result).contains(&expected) => "allowed",
        Some(_) => "WRONGLY ANSWERED",
    };
    if outcome.starts_with("WRONG") {
        eprintln!("{outcome}: b{bot} {tool} {arguments}: {result}");
    }
    outcome
}

fn is_broker(process: &Process) -> bool {
    process.command.starts_with(program("noodle").to_str().unwrap())
        && [" serve ", " run "].iter().any(|word| process.command.contains(word))
}

/// Private memory in MiB and descriptors, of the brokers, and all the processes.
fn sample() -> [f64; 3] {
    let all = descendants();
    let brokers = || all.iter().filter(|own| is_broker(own));
    let memory = brokers().map(|own| field(own.id, "RssAnon:")).sum::<f64>() / 1024.0;
    [memory, brokers().map(Process::descriptors).sum::<usize>() as f64, all.len() as f64]
}

/// Flips an assignment, and kills a server, an extension or a machine. At most ten assignments are gone at once.
fn disturb(project: &Project, phases: &[[Phase; 3]], gone: &mut Vec<(usize, usize)>, dice: &mut Dice) {
    let chosen = if gone.len() == 10 { gone[0] } else { (dice.below(BOTS), dice.below(3)) };
    let ((bot, kind), was_gone) = (chosen, gone.contains(&chosen));
    gone.retain(|own| *own != chosen);
    gone.extend((!was_gone).then_some(chosen));
    phases[bot][kind].fetch_add(1, SeqCst);
    project.noodle(&[
        if was_gone { "assign" } else { "unassign" },
        &format!("b{bot}"),
        KINDS[kind],
        &id(KINDS[kind], bot),
    ]);
    phases[bot][kind].fetch_add(1, SeqCst);

    let mut providers = descendants();
    providers.retain(|own| own.command.contains("noodle-as-") || own.command.contains("unchecked"));
    if let Some(victim) = providers.get(dice.below(providers.len().max(1))) {
        let _ = kill_process(Pid::from_raw(victim.id.cast_signed()).unwrap(), Signal::KILL);
    }
}

pub fn run(seconds: u64) {
    let site = &site::start();
    let project = &project(site);
    let (_server, address) = doors::listen(project);
    let open = |bot| match format!("b{bot}") {
        name if bot < ON_STDIO => doors::stdio(project, &name),
        name if bot < ON_STDIO + ON_MESSENGER => doors::messenger(project, &name),
        name => doors::http(project, &address, &name),
    };
    let (all, phases) =
        (Vec::from_iter((0..BOTS).map(open)), &[const { [const { Phase::new(0) }; 3] }; BOTS]);
    let (stop, tally, mut samples, mut changes) =
        (&AtomicBool::new(false), &Mutex::new(Tally::default()), Vec::new(), 0);
    let answered = std::thread::scope(|scope| {
        let work = |(bot, mut door): (usize, Door)| {
            scope.spawn(move || {
                let mut dice = Dice(0x9e37_79b9_7f4a_7c15 ^ (bot as u64) << 20);
                while !stop.load(SeqCst) {
                    let (start, outcome) =
                        (Instant::now(), call(&mut door, bot, &phases[bot], site, &mut dice));
                    let mut tally = tally.lock().unwrap();
                    *tally.outcomes.entry(outcome).or_default() += 1;
                    tally.times.push(start.elapsed().as_secs_f64());
                    drop(tally);
                    sleep(BETWEEN_CALLS * dice.below(20) as u32 / 10);
                }
            })
        };
        let bots = Vec::from_iter(all.into_iter().enumerate().map(work));
        let (start, mut gone, mut dice) = (Instant::now(), Vec::new(), Dice(7));
        while start.elapsed().as_secs() < seconds {
            sleep(BETWEEN_CHANGES);
            disturb(project, phases, &mut gone, &mut dice);
            changes += 1;
            samples.push(sample());
        }
        stop.store(true, SeqCst);
        // A bot's thread panics on a call that gets no answer.
        bots.into_iter().filter_map(|bot| bot.join().ok()).count()
    });

    let Tally { outcomes, mut times } = std::mem::take(&mut *tally.lock().unwrap());
    times.sort_by(f64::total_cmp);
    let [median, tail, worst] =
        [0.5, 0.99, 1.0].map(|share| time(times[((times.len() - 1) as f64 * share) as usize]));
    println!("{} calls in {seconds} s, with {changes} changes and as many kills: {outcomes:#?}", times.len());
    println!("Median {median}, 99th percentile {tail}, slowest {worst}.");
    let wrong: u64 =
        outcomes.iter().filter(|(name, _)| name.starts_with("WRONG")).map(|(_, count)| count).sum();
    target(
        "load: calls decided or answered wrongly",
        &format!("{wrong} of {}", times.len()),
        "0",
        wrong == 0,
    );
    target("load: bots whose every call was answered", &answered.to_string(), "100", answered == BOTS);
    let fifths = Vec::from_iter(
        (0..5).map(|fifth| &samples[samples.len() * fifth / 5..samples.len() * (fifth + 1) / 5]),
    );
    for (index, what) in
        ["brokers' private memory in MiB", "brokers' descriptors", "processes"].iter().enumerate()
    {
        let means = Vec::from_iter(
            fifths.iter().map(|part| part.iter().map(|own| own[index]).sum::<f64>() / part.len() as f64),
        );
        let shown = Vec::from_iter(means.iter().map(|mean| format!("{mean:.0}"))).join(", ");
        target(
            &format!("load: {what}, by fifth of the run"),
            &shown,
            "the last within 5% of the second",
            means[4] <= means[1] * 1.05,
        );
    }
}
