//! Why did a request misroute, and which edit would fix it?
