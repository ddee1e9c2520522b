mod decoding;
mod fingerprints;
mod formats;
mod support;
