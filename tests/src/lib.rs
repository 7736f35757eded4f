//! End-to-end tests through the programs and real clients.
