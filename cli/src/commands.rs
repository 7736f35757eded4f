//! The command line of `noodle`. Each command's flags and work are in its own file.

mod add;
mod approvals;
mod cases;
mod check;
mod compile;
pub(crate) mod conversation;
mod diff;
mod explain;
mod generate;
mod init;
mod log;
mod login;
mod new;
mod overview;
pub(crate) mod permissions;
mod run;
mod serve;
mod skills;
mod snapshot;
mod token;
mod tool;

use std::{path::PathBuf, sync::Arc};

use clap::{Args, Parser, Subcommand};
use noodle::Provider;

use crate::{app::App, failure::Outcome};

/// A policy engine and broker for the tools that AI bots call.
#[derive(Parser)]
#[command(
    name = "noodle",
    version,
    after_help = "Exit status 0: done or allowed. 1: refused, failed or different. 2: wrong usage or configuration. 3: waiting for approval."
)]
pub struct CommandLine {
    /// The configuration file [default: the nearest .noodle/noodle.toml]
    #[arg(long, global = true, value_name = "PATH", env = "NOODLE_CONFIG")]
    config: Option<PathBuf>,
    /// Print data as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write a working configuration for this project
    Init,
    /// Load, connect, compile and lint everything
    Check,
    /// Put an MCP server behind Noodle: reach it, mark it, pin it and grant it
    Add(add::Add),
    /// Run an agent, confined to its workspace, with its skills and `messenger`
    Run(run::Run),
    /// Serve MCP: one bot on standard input and output, or every bot and the console over HTTP
    Serve(serve::Serve),
    /// Make, list or revoke bearer tokens
    Token(token::Token),
    /// Sign in to a remote server
    Login(login::Login),
    /// List or call a bot's tools
    Tool(tool::Tool),
    /// Show how a call would be decided, and call nothing
    Explain(explain::Explain),
    /// Run a table of calls and expected decisions
    Test(cases::Test),
    /// Print the checks for a saved tools/list result
    Compile(compile::Compile),
    /// Give a bot a resource
    Assign(permissions::Assignment),
    /// Take a resource from a bot
    Unassign(permissions::Assignment),
    /// Give a bot a connection or provider
    Grant(permissions::Grant),
    /// Take a connection or provider from a bot
    Revoke(permissions::Grant),
    /// Write a bot's skills into its workspace
    Skills(Bot),
    /// Pin every provider and every bot's permissions
    Snapshot(snapshot::Snapshot),
    /// Say what got wider between two snapshots
    Diff(diff::Diff),
    /// Show what a bot can call, on what, and what needs approval
    Permissions(overview::Overview),
    /// Show, approve or reject held calls
    Approvals(approvals::Approvals),
    /// Show the record of calls
    Log(log::Log),
    /// Manage conversations, and take part in them
    #[command(subcommand)]
    Conversation(conversation::Conversation),
    /// Start something of your own
    #[command(subcommand)]
    New(new::New),
    /// Make shell completions, manual pages, or the schema of noodle.toml
    #[command(subcommand)]
    Generate(generate::Generate),
}

#[derive(Args)]
pub struct Bot {
    /// The bot [default: the only one]
    #[arg(long, value_name = "NAME")]
    bot: Option<String>,
}

impl Bot {
    fn name(&self) -> Option<&str> {
        self.bot.as_deref()
    }
}

impl CommandLine {
    pub async fn run(self, providers: Vec<Arc<dyn Provider>>) -> Outcome {
        let Self { mut config, json, mut command } = self;
        if let Command::Tool(tool) = &mut command {
            tool.take_own_flags(&mut config);
        }
        let app = || App::new(config.as_deref(), providers.clone());
        match command {
            Command::Init => init::run(config.as_deref()),
            Command::Check => check::run(&app()?, json).await,
            Command::Add(add) => add.run(&app()?, json).await,
            Command::Run(run) => run.run(&app()?).await,
            Command::Serve(serve) => serve.run(&app()?, json).await,
            Command::Token(token) => token.run(&app()?, json).await,
            Command::Login(login) => login.run(&app()?, json).await,
            Command::Tool(tool) => tool.run(&app()?, json).await,
            Command::Explain(explain) => explain.run(&app()?, json).await,
            Command::Test(test) => test.run(&app()?, json).await,
            Command::Compile(compile) => compile.run(json),
            Command::Assign(assignment) => assignment.assign(&app()?),
            Command::Unassign(assignment) => assignment.unassign(&app()?),
            Command::Grant(grant) => grant.grant(&app()?),
            Command::Revoke(grant) => grant.revoke(&app()?),
            Command::Skills(bot) => skills::run(&app()?, &bot, json).await,
            Command::Snapshot(snapshot) => snapshot.run(&app()?, json).await,
            Command::Diff(diff) => diff.run(app, json).await,
            Command::Permissions(overview) => overview.run(&app()?, json).await,
            Command::Approvals(approvals) => approvals.run(&app()?, json).await,
            Command::New(new) => new.run(),
            Command::Generate(generate) => generate.run(providers),
            Command::Log(log) => log.run(&app()?, json),
            Command::Conversation(conversation) => conversation.run(&app()?, json).await,
        }
    }
}
