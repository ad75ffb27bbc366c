//! Code for a module that is built into the host.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Error, ItemMod, Result};

use crate::function::{self, Function, optional};
use crate::options::Options;

pub fn module(options: TokenStream, mut module: ItemMod) -> Result<TokenStream> {
    let name = Options::parse(options, &["name"])?.name.unwrap_or_else(|| module.ident.unraw().to_string());
    let (functions, items) = function::of_module(&mut module)?;
    let entries = functions.iter().map(|function| entry(&name, function)).collect::<Result<Vec<_>>>()?;
    items.push(syn::parse_quote! {
        /// The module's functions, for the function table.
        pub fn functions() -> ::std::vec::Vec<::proxyhost_core::Builtin> {
            let mut __all = ::std::vec::Vec::new();
            #(#entries)*
            __all
        }
    });
    Ok(quote!(#module))
}

fn entry(module: &str, function: &Function) -> Result<TokenStream> {
    let Function { doc, guest_safe, .. } = function;
    if !function.kinds.is_empty() || function.pushes || function.template.is_some() {
        let why = "`kind`, `pushes` and `template` are for a plugin's functions";
        return Err(Error::new_spanned(&function.ident, why));
    }
    let names = function.names(Some(module));
    let params = function.params().map(|param| {
        let name = &param.name;
        let default = match &param.default {
            Some(default) => quote!(::core::option::Option::Some(::proxyhost_types::Value::from(#default))),
            None => quote!(::core::option::Option::None),
        };
        quote!(::proxyhost_types::Param { name: #name.into(), default: #default })
    });
    let [varargs, kwargs, outputter] =
        [function.varargs(), function.kwargs(), function.outputter.as_deref()].map(optional);
    let call = function.call(&quote!(self), function.subject.as_ref().map(|_| quote!(__cx)));
    Ok(quote! {
        __all.extend([#(#names),*].map(|__name| ::proxyhost_core::Builtin {
            signature: ::proxyhost_types::Signature {
                name: __name.into(),
                doc: #doc.into(),
                params: ::std::vec![#(#params),*],
                varargs: #varargs.map(::core::convert::Into::into),
                kwargs: #kwargs.map(::core::convert::Into::into),
                outputter: #outputter.map(::core::convert::Into::into),
            },
            guest_safe: #guest_safe,
            call: |__cx, mut __args| ::std::boxed::Box::pin(async move { #call }),
        }));
    })
}
