//! gbrain's own checks, flaws included, for the drop-in commands.
