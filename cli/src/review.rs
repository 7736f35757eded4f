//! What waits for review, for the commands and the console.
