#include "extender/certificates/x509.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <memory>

#include "lib/base/crypto.h"
#include "lib/base/text.h"
#include "lib/oci/address_guard.h"

namespace assay::certificates {
namespace {

// Frees whichever OpenSSL object it is given.
struct OpenSslDeleter {
  void operator()(BIGNUM* number) const { BN_free(number); }
  void operator()(BIO* buffer) const { BIO_free(buffer); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(X509_EXTENSION* extension) const { X509_EXTENSION_free(extension); }
};
template <class T>
using OpenSslPtr = std::unique_ptr<T, OpenSslDeleter>;

struct X509Identity {
  OpenSslPtr<X509> certificate;
  OpenSslPtr<EVP_PKEY> key;
};

// An extension, spelt as in openssl.cnf.
struct X509Extension {
  int id;
  std::string value;
};

Status CheckOpenSsl(bool succeeded) {
  if (!succeeded) return Unavailable("cannot make a certificate: {}", TakeOpenSslError());
  return {};
}

OpenSslPtr<BIO> PemReader(const std::string& text) {
  return OpenSslPtr<BIO>(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

std::vector<OpenSslPtr<X509>> ReadCertificates(const std::string& text) {
  const OpenSslPtr<BIO> reader = PemReader(text);
  std::vector<OpenSslPtr<X509>> certificates;
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, nullptr, nullptr)) certificates.emplace_back(next);
  // The end of the text counts as an error.
  ERR_clear_error();
  return certificates;
}

Result<X509Identity> ReadKeyPair(const KeyPair& pair) {
  std::vector<OpenSslPtr<X509>> certificates = ReadCertificates(pair.certificate);
  // Without a password, OpenSSL would ask for one on the terminal.
  std::string password;
  OpenSslPtr<EVP_PKEY> key(PEM_read_bio_PrivateKey(PemReader(pair.key).get(), nullptr, nullptr, password.data()));
  if (certificates.empty() || !key || X509_check_private_key(certificates.front().get(), key.get()) != 1) {
    return Invalid("not a PEM certificate and its key: {}", TakeOpenSslError());
  }
  return X509Identity{std::move(certificates.front()), std::move(key)};
}

std::string TextOfBio(BIO& buffer) {
  char* text = nullptr;
  const long size = BIO_get_mem_data(&buffer, &text);
  return std::string(text, size);
}

Result<KeyPair> WriteKeyPair(const X509Identity& identity) {
  const OpenSslPtr<BIO> certificate(BIO_new(BIO_s_mem()));
  const OpenSslPtr<BIO> key(BIO_new(BIO_s_mem()));
  ASSAY_TRY(CheckOpenSsl(certificate && key && PEM_write_bio_X509(certificate.get(), identity.certificate.get())));
  ASSAY_TRY(CheckOpenSsl(
      PEM_write_bio_PrivateKey_traditional(key.get(), identity.key.get(), nullptr, nullptr, 0, nullptr, nullptr)));
  return KeyPair{TextOfBio(*certificate), TextOfBio(*key)};
}

// A new key, and a certificate that lacks only its extensions and signature.
Result<X509Identity> DraftCertificate(const std::string& name, WallClock::time_point now,
                                      WallClock::duration lifetime) {
  X509Identity identity{OpenSslPtr<X509>(X509_new()), OpenSslPtr<EVP_PKEY>(EVP_EC_gen("P-256"))};
  X509* certificate = identity.certificate.get();
  const OpenSslPtr<BIGNUM> serial(BN_new());
  ASSAY_TRY(
      CheckOpenSsl(certificate != nullptr && identity.key && serial &&
                   BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
                   BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) &&
                   X509_set_version(certificate, X509_VERSION_3) && X509_set_pubkey(certificate, identity.key.get()) &&
                   X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName, MBSTRING_ASC,
                                              reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) &&
                   ASN1_TIME_set(X509_getm_notBefore(certificate), WallClock::to_time_t(now - std::chrono::hours(1))) &&
                   ASN1_TIME_set(X509_getm_notAfter(certificate), WallClock::to_time_t(now + lifetime))));
  return identity;
}

Result<KeyPair> SignCertificate(const X509Identity& subject, const X509Identity& issuer,
                                const std::vector<X509Extension>& extensions) {
  X509* certificate = subject.certificate.get();
  ASSAY_TRY(CheckOpenSsl(X509_set_issuer_name(certificate, X509_get_subject_name(issuer.certificate.get()))));
  for (const auto& [id, value] : extensions) {
    const OpenSslPtr<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, nullptr, id, value.c_str()));
    ASSAY_TRY(CheckOpenSsl(extension && X509_add_ext(certificate, extension.get(), -1)));
  }
  ASSAY_TRY(CheckOpenSsl(X509_sign(certificate, issuer.key.get(), EVP_sha256()) > 0));
  return WriteKeyPair(subject);
}

// `usage` is "serverAuth" or "clientAuth".
Result<KeyPair> IssueCertificate(const KeyPair& authority, const X509Identity& subject, std::string usage,
                                 const std::vector<std::string>& names) {
  ASSAY_ASSIGN(const X509Identity issuer, ReadKeyPair(authority));
  std::vector<std::string> typed_names;
  for (const std::string& name : names) {
    if (name.find(',') != std::string::npos) return Invalid("{} is not a DNS name or an IP address", Quoted(name));
    typed_names.push_back((oci::ParseAddress(name) ? "IP:" : "DNS:") + name);
  }
  std::vector<X509Extension> extensions = {{NID_basic_constraints, "critical,CA:FALSE"},
                                           {NID_key_usage, "critical,digitalSignature"},
                                           {NID_ext_key_usage, std::move(usage)}};
  if (!names.empty()) extensions.push_back({NID_subject_alt_name, Join(typed_names, ",")});
  return SignCertificate(subject, issuer, extensions);
}

}  // namespace

Result<KeyPair> MakeAuthority(WallClock::time_point now, WallClock::duration lifetime) {
  // OpenSSL finds an issuer by its name, so CAs that are trusted together must differ in it.
  std::array<unsigned char, 8> random{};
  ASSAY_TRY(CheckOpenSsl(RAND_bytes(random.data(), random.size()) == 1));
  const std::string name = fmt::format("assay CA {:02x}", fmt::join(random, ""));
  ASSAY_ASSIGN(const X509Identity authority, DraftCertificate(name, now, lifetime));
  return SignCertificate(
      authority, authority,
      {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"}, {NID_key_usage, "critical,keyCertSign"}});
}

Result<KeyPair> MakeServerCertificate(const KeyPair& authority, const std::vector<std::string>& names,
                                      WallClock::time_point now, WallClock::duration lifetime) {
  // A common name has 64 bytes at most, which a Service's name may exceed.
  ASSAY_ASSIGN(const X509Identity server, DraftCertificate("assay server", now, lifetime));
  return IssueCertificate(authority, server, "serverAuth", names);
}

Result<KeyPair> MakeClientCertificate(const KeyPair& authority, const std::string& name, WallClock::time_point now,
                                      WallClock::duration lifetime) {
  ASSAY_ASSIGN(const X509Identity client, DraftCertificate(name, now, lifetime));
  return IssueCertificate(authority, client, "clientAuth", {name});
}

std::optional<WallClock::time_point> ExpiryOf(const KeyPair& pair) {
  const Result<X509Identity> identity = ReadKeyPair(pair);
  std::tm expiry{};
  if (!identity || ASN1_TIME_to_tm(X509_get0_notAfter(identity->certificate.get()), &expiry) != 1) return std::nullopt;
  // The clock cannot hold the year 9999, which stands for no expiry.
  return WallClock::from_time_t(std::min(timegm(&expiry), WallClock::to_time_t(WallClock::time_point::max())));
}

bool VerifyCertificate(const std::string& authorities, const std::string& certificate,
                       const std::vector<std::string>& names) {
  const std::vector<OpenSslPtr<X509>> chain = ReadCertificates(certificate);
  if (chain.empty()) return false;
  X509* leaf = chain.front().get();
  const auto signed_leaf = [leaf](const OpenSslPtr<X509>& authority) {
    return X509_check_ca(authority.get()) != 0 && X509_check_issued(authority.get(), leaf) == X509_V_OK &&
           X509_verify(leaf, X509_get0_pubkey(authority.get())) == 1;
  };
  const auto names_leaf = [leaf](const std::string& name) {
    if (oci::ParseAddress(name)) return X509_check_ip_asc(leaf, name.c_str(), 0) == 1;
    return X509_check_host(leaf, name.data(), name.size(), X509_CHECK_FLAG_NEVER_CHECK_SUBJECT, nullptr) == 1;
  };
  const bool verified =
      std::ranges::any_of(ReadCertificates(authorities), signed_leaf) && std::ranges::all_of(names, names_leaf);
  ERR_clear_error();
  return verified;
}

}  // namespace assay::certificates
