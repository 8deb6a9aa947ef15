//! Writes the binder of a plain function from its Rust signature.
//!
//! | parameter | takes |
//! | --- | --- |
//! | `&str`, `&[u8]`, `bool`, `i32`, `i64`, `f64`, `Date`, `Timestamp` | an argument, converted as Hive would |
//! | `&T` where `T: Digest` | text that is compiled to a `T`, once a query if it is constant |
//! | `Option<T>` of the above | an argument that may be left out |
//! | `&Environment`, `&Arena` | no argument |
//! | `&mut StringWriter` | no argument: it becomes the result |
//!
//! The result's type may be wrapped in `Option`, for NULL, and in `Result`.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{FnArg, GenericArgument, PathArguments, ReturnType, Signature, Type};

/// The binder and the parameters' names, unless the function is itself a binder.
pub fn binder(signature: &Signature) -> syn::Result<Option<(TokenStream, String)>> {
    let (mut binds, mut reads, mut passed) = (Vec::new(), Vec::new(), Vec::new());
    let (mut names, mut required, mut count, mut writes) = (String::new(), 0usize, 0usize, false);
    for input in &signature.inputs {
        let FnArg::Typed(parameter) = input else { return Err(syn::Error::new_spanned(input, "not a parameter")) };
        let optional = inside(&parameter.ty, "Option");
        let (method, is_digested) = match name_of(optional.unwrap_or(&parameter.ty)).as_str() {
            "Call" => return Ok(None),
            "Arena" => {
                passed.push(quote!(arena));
                continue;
            }
            "Environment" => {
                binds.push(quote!(let environment = call.environment.clone();));
                passed.push(quote!(&environment));
                continue;
            }
            "StringWriter" => {
                reads.push(quote!(let mut out = crate::value::StringWriter::new(arena);));
                passed.push(quote!(&mut out));
                writes = true;
                continue;
            }
            "str" => (quote!(text), false),
            "[u8]" => (quote!(bytes), false),
            "bool" => (quote!(boolean), false),
            "i32" => (quote!(int), false),
            "i64" => (quote!(bigint), false),
            "f64" => (quote!(double), false),
            "Date" => (quote!(date), false),
            "Timestamp" => (quote!(timestamp), false),
            _ => (quote!(digest), true),
        };
        let (reader, value) = (format_ident!("reader_{count}"), format_ident!("value_{count}"));
        let read = if is_digested { quote!(read(arguments[#count])?) } else { quote!(read(arguments[#count])) };
        let name = format!("{}{}", if count == 0 { "" } else { ", " }, parameter.pat.to_token_stream());
        if optional.is_some() {
            binds.push(quote!(let #reader = if call.count() > #count { Some(call.#method(#count)?) } else { None };));
            reads.push(quote!(let #value = match &#reader { Some(reader) => Some(reader.#read), None => None };));
            passed.push(if is_digested { quote!(#value.as_deref()) } else { quote!(#value) });
            names += &format!("[{name}]");
        } else {
            binds.push(quote!(let #reader = call.#method(#count)?;));
            reads.push(quote!(let #value = #reader.#read;));
            passed.push(if is_digested { quote!(&*#value) } else { quote!(#value) });
            names += &name;
            required += 1;
        }
        count += 1;
    }
    let function = &signature.ident;
    let (data_type, finish) = match writes {
        true => (quote!(skep_types::DataType::String), quote!(result.map(|datum| out.finish_unless_null(datum)))),
        false => (result_type(&signature.output)?, quote!(result)),
    };
    let binder = quote!(|call| {
        call.arity(#required, #count)?;
        #(#binds)*
        call.strict(#data_type, move |arguments, arena| {
            let _ = arguments;
            #(#reads)*
            let result = crate::value::Output::into_datum(#function(#(#passed),*), arena);
            #finish
        })
    });
    Ok(Some((binder, names)))
}

fn result_type(output: &ReturnType) -> syn::Result<TokenStream> {
    let unknown = || syn::Error::new_spanned(output, "this has no Hive type");
    let ReturnType::Type(_, result) = output else { return Err(unknown()) };
    let result = inside(result, "Result").unwrap_or(result);
    let variant = match name_of(inside(result, "Option").unwrap_or(result)).as_str() {
        "str" | "String" => quote!(String),
        "[u8]" => quote!(Binary),
        "bool" => quote!(Boolean),
        "i16" => quote!(SmallInt),
        "i32" => quote!(Int),
        "i64" => quote!(BigInt),
        "f32" => quote!(Float),
        "f64" => quote!(Double),
        "Date" => quote!(Date),
        "Timestamp" => quote!(Timestamp),
        "Strings" => quote!(array(skep_types::DataType::String)),
        _ => return Err(unknown()),
    };
    Ok(quote!(skep_types::DataType::#variant))
}

/// A type's name, without any reference or generic arguments.
fn name_of(of: &Type) -> String {
    match of {
        Type::Reference(reference) => name_of(&reference.elem),
        Type::Path(path) => path.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default(),
        other => other.to_token_stream().to_string(),
    }
}

/// The `T` of `wrapper<T>`.
fn inside<'t>(of: &'t Type, wrapper: &str) -> Option<&'t Type> {
    let Type::Path(path) = of else { return None };
    let last = path.path.segments.last().filter(|last| last.ident == wrapper)?;
    let PathArguments::AngleBracketed(generics) = &last.arguments else { return None };
    if let GenericArgument::Type(inner) = generics.args.first()? { Some(inner) } else { None }
}
