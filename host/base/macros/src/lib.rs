//! Turns Rust functions into Salt functions, for built-in modules and for plugins.
//!
//! Every plain `pub fn` becomes a Salt function, with its doc comment for `sys.doc`. Other items pass through.
//!
//! | On a function | Meaning |
//! |---|---|
//! | `#[name = "true"]` | Its Salt name. With a dot, as in `cmd.run`, it names the module too |
//! | `#[alias("a", "b")]` | Further names |
//! | `#[outputter("nested")]` | The outputter that its return asks for |
//! | `#[guest_safe]` | Built-ins only: a plugin may call it without a grant |
//! | `#[kind("proxy")]` | Plugins only: one or more kinds, in place of `module` |
//! | `#[pushes]` | Plugins only: it brings new config to the device, so it is refused while pillar is broken |
//!
//! A parameter is `&str` or any `FromValue` type, and is required unless it is an `Option` or has
//! `#[default(VALUE)]`. `Rest` and `Kwargs` come last. Callers see its name without `r#` or leading
//! underscores, or as `#[name = "..."]` gives it. The return is `T` or `Result<T>`, where `T: Into<Value>`.
//!
//! In a plugin, a parameter with `#[template(file = "source", text, engine, context)]` gets a config that the host
//! has read and rendered. Callers see, in its place, those of the named parameters that the function leaves out.

mod builtin;
mod function;
mod guest;
mod options;
mod template;

use proc_macro::TokenStream;

/// A built-in Salt module: `#[module(name = "grains")] mod grains { ... }`.
///
/// A function may be `async`, and may take `&Context` first. The module gains `functions() -> Vec<Builtin>`.
#[proc_macro_attribute]
pub fn module(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(builtin::module, options, item)
}

/// A driver: `#[proxy(name = "acme", needs(ssh))] impl Acme { ... }`.
///
/// `init` is required; `alive`, `ping`, `grains` and `shutdown` are optional. A `pub fn` that takes
/// `&mut self` runs on the driver, and one that does not runs in a fresh instance.
///
/// Further options: `version = "1.2.0"` (else the crate's), `proxytypes("other")`, `modules(path, ...)` and
/// `needs(ssh, http, tcp, datagram, calls("event.send"), endpoints("name"), secrets("key"), folders("name"))`.
/// `settings(path, ...)` names the modules whose `settings!` declare all that it reads beside its transports' settings.
#[proc_macro_attribute]
pub fn proxy(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(guest::proxy, options, item)
}

/// A plugin that only adds functions: `#[plugin] mod hello { ... }`. It takes the options of `proxy` but `settings`.
#[proc_macro_attribute]
pub fn plugin(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(guest::plugin, options, item)
}

/// More functions of a plugin, which lists the module under `modules(...)`:
/// `#[module(name = "pkg")] pub mod functions { ... }`.
///
/// A function whose first parameter is `&mut Acme` runs on the driver. `kind = "proxy"` sets the kind of all.
#[proc_macro_attribute]
pub fn guest_module(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(guest::module, options, item)
}

fn expand<T: syn::parse::Parse>(
    generate: fn(proc_macro2::TokenStream, T) -> syn::Result<proc_macro2::TokenStream>,
    options: TokenStream,
    item: TokenStream,
) -> TokenStream {
    let generated = syn::parse(item).and_then(|item| generate(options.into(), item));
    generated.unwrap_or_else(syn::Error::into_compile_error).into()
}
