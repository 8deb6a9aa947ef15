//! Table layout, listing, atomic writes and the column cache.
