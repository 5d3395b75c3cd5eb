#include "common/security/kerberos.h"

#include <gssapi/gssapi.h>
#include <gssapi/gssapi_ext.h>
#include <gssapi/gssapi_krb5.h>

#include <array>
#include <atomic>

namespace twinlog::security {
namespace {

// Owns what GSSAPI puts into `value`.
template <class T, OM_uint32 (*release)(OM_uint32*, T*)>
struct Held {
  Held() = default;
  ~Held() {
    OM_uint32 minor = 0;
    release(&minor, &value);
  }
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;

  T value{};
};

OM_uint32 release_context(OM_uint32* minor, gss_ctx_id_t* context) {
  return gss_delete_sec_context(minor, context, nullptr);
}

using Buffer = Held<gss_buffer_desc, gss_release_buffer>;
using Name = Held<gss_name_t, gss_release_name>;

std::string to_text(const Buffer& buffer) {
  return std::string{std::string_view{static_cast<const char*>(buffer.value.value), buffer.value.length}};
}
gss_buffer_desc borrow(std::string& bytes) { return {.length = bytes.size(), .value = bytes.data()}; }

// Runs a GSSAPI call, whose first parameter is always its minor status.
OM_uint32 call(auto function, auto... arguments) {
  OM_uint32 minor = 0;
  const OM_uint32 major = function(&minor, arguments...);
  if (GSS_ERROR(major) == 0) return major;
  Buffer text;
  OM_uint32 ignored = 0;
  OM_uint32 more = 0;
  gss_display_status(&ignored, minor != 0 ? minor : major, minor != 0 ? GSS_C_MECH_CODE : GSS_C_GSS_CODE,
                     GSS_C_NO_OID, &more, &text.value);
  throw Error(ErrorKind::login, "Kerberos: {}", to_text(text));
}

void import_name(std::string text, gss_OID kind, Name& name) {
  gss_buffer_desc buffer = borrow(text);
  call(gss_import_name, &buffer, kind, &name.value);
}

class GssapiClient final : public SaslClient {
 public:
  GssapiClient(Tickets& tickets, const std::string& host) : tickets_(&tickets) {
    import_name(tickets.settings().service + '@' + host, GSS_C_NT_HOSTBASED_SERVICE, service_);
  }

  std::optional<std::string> step(std::string_view challenge) override {
    if (!established_) return establish(std::string{challenge});
    if (std::exchange(layer_chosen_, true)) return std::nullopt;
    return choose_no_layer(std::string{challenge});
  }

 private:
  std::string establish(std::string challenge) {
    tickets_->adopt();  // Each step may run on another thread.
    gss_buffer_desc input = borrow(challenge);
    Buffer output;
    const OM_uint32 status =
        call(gss_init_sec_context, GSS_C_NO_CREDENTIAL, &context_.value, service_.value, gss_mech_krb5,
             OM_uint32{GSS_C_MUTUAL_FLAG | GSS_C_SEQUENCE_FLAG | GSS_C_INTEG_FLAG}, OM_uint32{0},
             GSS_C_NO_CHANNEL_BINDINGS, &input, nullptr, &output.value, nullptr, nullptr);
    established_ = status == GSS_S_COMPLETE;
    return to_text(output);
  }

  // The offer and the choice are each a byte of layers, where 1 is none, and three bytes of buffer size.
  std::string choose_no_layer(std::string challenge) {
    gss_buffer_desc input = borrow(challenge);
    Buffer unwrapped;
    call(gss_unwrap, context_.value, &input, &unwrapped.value, nullptr, nullptr);
    const std::string offer = to_text(unwrapped);
    if (offer.size() != 4 || (offer.front() & 1) == 0)
      throw Error(ErrorKind::login, "the broker insists on a SASL security layer");
    std::string choice{'\1', '\0', '\0', '\0'};
    input = borrow(choice);
    Buffer wrapped;
    call(gss_wrap, context_.value, 0, gss_qop_t{GSS_C_QOP_DEFAULT}, &input, nullptr, &wrapped.value);
    return to_text(wrapped);
  }

  Tickets* tickets_;
  Name service_;
  Held<gss_ctx_id_t, release_context> context_;
  bool established_ = false;
  bool layer_chosen_ = false;
};

}  // namespace

Tickets::Tickets(KerberosSettings settings) : settings_(std::move(settings)) {
  static std::atomic<int> caches = 0;
  cache_ = settings_.keytab.empty() ? settings_.ticket_cache : fmt::format("MEMORY:twinlog-{}", ++caches);
}

void Tickets::adopt() {
  call(gss_krb5_ccache_name, cache_.empty() ? nullptr : cache_.c_str(), nullptr);
  if (settings_.keytab.empty()) return;

  // Given a keytab, the library asks the KDC whenever the cache is empty or its ticket is half spent.
  Name principal;
  import_name(settings_.principal, GSS_KRB5_NT_PRINCIPAL_NAME, principal);
  std::array places{gss_key_value_element_desc{"client_keytab", settings_.keytab.c_str()},
                    gss_key_value_element_desc{"ccache", cache_.c_str()}};
  const gss_key_value_set_desc store{.count = places.size(), .elements = places.data()};
  gss_OID_set_desc mechanisms{.count = 1, .elements = gss_mech_krb5};
  Held<gss_cred_id_t, gss_release_cred> credential;
  OM_uint32 seconds_left = 0;  // Asking for this makes the library get the ticket now.
  const std::scoped_lock lock{mutex_};
  call(gss_acquire_cred_from, principal.value, OM_uint32{GSS_C_INDEFINITE}, &mechanisms, GSS_C_INITIATE,
       &store, &credential.value, nullptr, &seconds_left);
}

std::unique_ptr<SaslClient> make_gssapi_client(Tickets& tickets, const std::string& host) {
  return std::make_unique<GssapiClient>(tickets, host);
}

}  // namespace twinlog::security
