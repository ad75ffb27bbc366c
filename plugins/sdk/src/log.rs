//! The host's log, which adds the device and the plugin to each line. `println!` goes nowhere in a guest.

macro_rules! levels {
    ($($level:ident),*) => {$(
        pub fn $level(message: impl AsRef<str>) {
            crate::bindings::host::system::log(stringify!($level), message.as_ref());
        }
    )*};
}
levels!(trace, debug, info, warning, error);
