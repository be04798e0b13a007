//! The Metal back end.
