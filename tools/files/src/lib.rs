//! Reads, searches and changes the files of a bot's workspace.
