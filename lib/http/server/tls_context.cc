#include "lib/http/server/tls_context.h"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>

#include "lib/base/crypto.h"

namespace assay::http {
namespace {

// The handshake goes on with a bad client certificate, so that the client can be told what is wrong in a 401.
int ContinueHandshake(int /*verified*/, X509_STORE_CTX* /*chain*/) { return 1; }

// Otherwise OpenSSL asks on the terminal for the password of an encrypted key.
int NoPassword(char* /*password*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

std::vector<std::string> NamesIn(const X509& certificate) {
  std::vector<std::string> names;
  std::array<char, 512> common_name{};
  const int size = X509_NAME_get_text_by_NID(X509_get_subject_name(&certificate), NID_commonName, common_name.data(),
                                             common_name.size());
  if (size > 0) names.emplace_back(common_name.data(), size);
  const std::unique_ptr<GENERAL_NAMES, decltype(&GENERAL_NAMES_free)> alternatives(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(&certificate, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  for (int i = 0; i < sk_GENERAL_NAME_num(alternatives.get()); ++i) {
    const GENERAL_NAME* name = sk_GENERAL_NAME_value(alternatives.get(), i);
    if (name->type != GEN_DNS) continue;
    names.emplace_back(reinterpret_cast<const char*>(name->d.dNSName->data), name->d.dNSName->length);
  }
  return names;
}

}  // namespace

Result<TlsContext> LoadTlsContext(const TlsFiles& files) {
  if (files.require_client && files.client_authority.empty()) {
    return Fail(Error::Kind::kUsage, "client certificates are required, but no CA is named to check them");
  }
  TlsContext context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (!context) return Unavailable("cannot set up TLS: {}", TakeOpenSslError());
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ENABLE_PARTIAL_WRITE);
  SSL_CTX_set_default_passwd_cb(context.get(), NoPassword);
  // Input that is cut off to make room must still get its 429.
  SSL_CTX_set_options(context.get(), SSL_OP_IGNORE_UNEXPECTED_EOF);
  // A resumed session would skip the check of the client's certificate.
  SSL_CTX_set_options(context.get(), SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context.get(), 0);

  if (SSL_CTX_use_certificate_chain_file(context.get(), files.certificate.c_str()) != 1 ||
      SSL_CTX_use_PrivateKey_file(context.get(), files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return Invalid("{} and {} are not a PEM certificate and its key: {}", files.certificate, files.key,
                   TakeOpenSslError());
  }
  if (files.client_authority.empty()) return context;
  if (SSL_CTX_load_verify_file(context.get(), files.client_authority.c_str()) != 1) {
    return Invalid("{}: holds no PEM certificate: {}", files.client_authority, TakeOpenSslError());
  }
  // As in Go, the authority may be an intermediate one.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context.get()), X509_V_FLAG_PARTIAL_CHAIN);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, ContinueHandshake);
  return context;
}

Status AuthenticateClient(const SSL& session, const TlsFiles& files, Peer& peer) {
  const X509* certificate = SSL_get0_peer_certificate(&session);
  if (certificate == nullptr) {
    if (files.require_client) return Invalid("a client certificate is required");
    return {};
  }
  if (SSL_get_verify_result(&session) != X509_V_OK) {
    return Invalid("the client certificate has expired, is not for clients, or is not from the client CA");
  }
  peer.authenticated = true;
  peer.names = NamesIn(*certificate);
  return {};
}

}  // namespace assay::http
