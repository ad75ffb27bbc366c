//! Code for a plugin. It is all constant tables: the SDK's `export` module does the work.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Error, ImplItem, ItemImpl, ItemMod, Result};

use crate::function::{self, Function, optional};
use crate::options::Options;
use crate::template::Template;

const MANIFEST: &[&str] = &["name", "version", "proxytypes", "needs", "modules"];
const LIFECYCLE: [&str; 5] = ["init", "alive", "ping", "grains", "shutdown"];

pub fn module(options: TokenStream, mut module: ItemMod) -> Result<TokenStream> {
    add_table(&Options::parse(options, &["name", "kind"])?, &mut module)?;
    Ok(quote!(#module))
}

pub fn plugin(options: TokenStream, mut module: ItemMod) -> Result<TokenStream> {
    let options = Options::parse(options, MANIFEST)?;
    let name = add_table(&options, &mut module)?;
    let ident = &module.ident;
    let plugin = manifest(&name, &options, &function::doc(&module.attrs), quote!(#ident::FUNCTIONS));
    Ok(quote! {
        #module
        ::proxyhost_sdk::__export_plugin!(#plugin);
    })
}

pub fn proxy(options: TokenStream, mut block: ItemImpl) -> Result<TokenStream> {
    let options =
        Options::parse(options, &[MANIFEST, &["settings", "stateless", "ignores_grains"]].concat())?;
    let driver = block.self_ty.clone();
    let Some(name) = &options.name else {
        return Err(Error::new_spanned(driver, "name the driver: `#[proxy(name = \"acme\")]`"));
    };
    let (mut functions, mut hooks, mut has_init) = (Vec::new(), Vec::new(), false);
    for item in &mut block.items {
        let ImplItem::Fn(item) = item else { continue };
        // With `name` or `kind`, a public `ping` is an ordinary function as well.
        let renamed =
            item.attrs.iter().any(|attr| ["name", "kind"].iter().any(|key| attr.path().is_ident(key)));
        let is_hook = LIFECYCLE.iter().any(|hook| item.sig.ident == hook);
        if options.stateless && item.sig.ident == "shutdown" {
            let why = "a `stateless` driver has no `shutdown`: the host drops its instance without one";
            return Err(Error::new_spanned(&item.sig.ident, why));
        }
        if is_hook {
            has_init |= item.sig.ident == "init";
            hooks.push(hook(&item.sig));
        }
        if function::is_public(&item.vis) && (renamed || !is_hook) {
            functions.push(Function::read(&mut item.attrs, &mut item.sig)?);
        }
    }
    if !has_init {
        return Err(Error::new_spanned(driver, "a driver needs `fn init() -> Result<Self>`"));
    }
    let table = table(name, "module", &quote!(Self), &functions)?;
    let plugin = manifest(name, &options, &function::doc(&block.attrs), quote!(<#driver>::__FUNCTIONS));
    Ok(quote! {
        #block
        impl #driver {
            const __FUNCTIONS: &'static [::proxyhost_sdk::export::Function] = #table;
        }
        #[allow(clippy::needless_question_mark, clippy::useless_conversion)]
        impl ::proxyhost_sdk::export::Driver for #driver { #(#hooks)* }
        ::proxyhost_sdk::__export_plugin!(#plugin, #driver);
    })
}

/// Adapts one of the author's lifecycle methods to the SDK's `Driver` trait.
fn hook(sig: &syn::Signature) -> TokenStream {
    let sdk = quote!(::proxyhost_sdk);
    let check = function::returns_result(sig).then(|| quote!(?));
    let this = match sig.receiver() {
        Some(receiver) if receiver.reference.is_none() => quote!(self),
        Some(_) if sig.ident == "shutdown" => quote!(&mut self),
        Some(_) => quote!(self),
        None => quote!(),
    };
    match sig.ident.to_string().as_str() {
        "init" => {
            let config = (!sig.inputs.is_empty()).then(|| quote!(_config));
            quote!(fn on_init(_config: #sdk::Map) -> #sdk::Result<Self> { Ok(Self::init(#config) #check) })
        }
        "alive" => {
            let settle = check.map(|_| quote!(.unwrap_or(false)));
            quote!(fn on_alive(&mut self) -> Option<bool> { Some(Self::alive(#this) #settle) })
        }
        "ping" => quote!(fn on_ping(&mut self) -> #sdk::Result<bool> { Ok(Self::ping(#this) #check) }),
        "grains" => quote! {
            fn on_grains(&mut self) -> #sdk::Result<#sdk::Value> { Ok(Self::grains(#this) #check.into()) }
        },
        _ => quote! {
            #[allow(unused_mut)]
            fn on_shutdown(mut self) -> #sdk::Result<()> { Self::shutdown(#this) #check; Ok(()) }
        },
    }
}

/// Adds `FUNCTIONS` to a module, and gives the module's Salt name.
fn add_table(options: &Options, module: &mut ItemMod) -> Result<String> {
    let name = options.name.clone().unwrap_or_else(|| module.ident.unraw().to_string());
    let (functions, items) = function::of_module(module)?;
    let table = table(&name, options.kind.as_deref().unwrap_or("module"), &quote!(self), &functions)?;
    items.push(syn::parse_quote! {
        #[doc(hidden)]
        pub const FUNCTIONS: &[::proxyhost_sdk::export::Function] = #table;
    });
    Ok(name)
}

fn table(module: &str, kind: &str, owner: &TokenStream, functions: &[Function]) -> Result<TokenStream> {
    let usual = [kind.to_owned()];
    let mut entries = Vec::new();
    for function in functions {
        if function.is_async || function.guest_safe {
            let why = "a plugin's function is neither `async` nor `guest_safe`: the host decides both";
            return Err(Error::new_spanned(&function.ident, why));
        }
        let kinds = if function.kinds.is_empty() { &usual[..] } else { &function.kinds };
        let names = kinds.iter().flat_map(|kind| {
            let names = function.names((kind != "proxy").then_some(module));
            // `__proxy__` has no modules: each device has just the one driver.
            names.into_iter().map(move |name| match name.rsplit_once('.') {
                Some((_, bare)) if kind == "proxy" => quote!((#kind, #bare)),
                _ => quote!((#kind, #name)),
            })
        });
        let params = function.params().map(|param| {
            let name = &param.name;
            match &param.default {
                Some(default) if default.to_string() == "()" => {
                    quote!((#name, Some(<::proxyhost_sdk::Value as Default>::default)))
                }
                Some(default) => quote!((#name, Some(|| ::proxyhost_sdk::Value::from(#default)))),
                None => quote!((#name, None)),
            }
        });
        let [varargs, kwargs, outputter] =
            [function.varargs(), function.kwargs(), function.outputter.as_deref()].map(optional);
        let driver =
            function.subject.as_ref().map(|ty| quote!(::proxyhost_sdk::export::driver::<#ty>(__driver)?));
        let (doc, on_driver, pushes) = (&function.doc, driver.is_some(), function.pushes);
        let call = function.call(owner, driver);
        let template = match function.template.as_ref().map(Template::declaration) {
            Some(declaration) => quote!(Some(|| #declaration)),
            None => quote!(None),
        };
        entries.push(quote!(::proxyhost_sdk::export::Function {
            names: &[#(#names),*],
            doc: #doc,
            params: &[#(#params),*],
            varargs: #varargs,
            kwargs: #kwargs,
            outputter: #outputter,
            on_driver: #on_driver,
            template: #template,
            pushes: #pushes,
            call: |__driver, __args| #call,
        }));
    }
    Ok(quote!(&[#(#entries),*]))
}

fn manifest(name: &str, options: &Options, doc: &str, own: TokenStream) -> TokenStream {
    let Options { version, proxytypes, modules, needs, settings, stateless, ignores_grains, .. } = options;
    let version = version.as_ref().map_or_else(|| quote!(env!("CARGO_PKG_VERSION")), |given| quote!(#given));
    let needs = needs.iter().map(|(key, entry)| quote!((#key, #entry)));
    let settings = match settings {
        Some(tables) => quote!(Some(&[#(#tables::declared),*])),
        None => quote!(None),
    };
    quote!(::proxyhost_sdk::export::Plugin {
        name: #name,
        version: #version,
        doc: #doc,
        proxytypes: &[#(#proxytypes),*],
        needs: &[#(#needs),*],
        settings: #settings,
        modules: &[#own, #(#modules::FUNCTIONS),*],
        stateless: #stateless,
        ignores_grains: #ignores_grains,
    })
}
