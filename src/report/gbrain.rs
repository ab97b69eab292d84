//! Reports of the gbrain drop-ins.
