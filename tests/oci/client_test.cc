#include "lib/oci/client.h"

#include <gmock/gmock.h>

#include <atomic>

#include "lib/base/json.h"
#include "lib/oci/digest.h"
#include "lib/oci/node_lookup.h"
#include "tests/lab/registry/faulty_registry.h"
#include "tests/lab/service.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::Each;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Reply = std::optional<ServedReply>;

BuiltImage RawIndex(const std::string& bytes) { return {{{"json", oci::DigestOf(bytes), bytes}}}; }

class RegistryClient : public testing::Test {
 protected:
  RegistryClient() {
    settings_.proxies = {};
    settings_.timeout = std::chrono::minutes(1);
    Allow(server_.url());
  }

  oci::HostSettings& Allow(const std::string& url) {
    const http::Url parsed = http::ParseUrl(url).value();
    settings_.allowed_addresses.push_back(oci::ParseAddressRange(parsed.authority()).value());
    return settings_.hosts.emplace_back(oci::HostSettings{parsed.authority(), {}, !parsed.secure});
  }

  void LogIn(const std::string& key, const std::string& user = "alice") {
    keyring_.Append(Must(oci::Keyring::Parse(DockerConfig(key, user, "hunter2"), "secret")));
  }

  // The platforms, or the error.
  std::string Inspect(const std::string& reference, const oci::Image* previous = nullptr) {
    const auto image = client_.Inspect(settings_, {Must(oci::ParseReference(reference)), keyring_, previous});
    return image ? Join(oci::ToStrings(image->platforms), " ") : image.error().message;
  }

  static Reply Challenged(const SeenRequest& request, const std::string& challenge) {
    return request.authorization.empty() ? Reply({401, "", {{"WWW-Authenticate", challenge}}}) : std::nullopt;
  }

  static testing::Matcher<SeenRequest> Anonymous() { return testing::Field(&SeenRequest::authorization, ""); }

  FaultyRegistry server_;
  const std::string app_ = server_.Push("app:1", SingleImage("linux/arm64"));
  oci::Settings settings_;
  oci::Keyring keyring_;
  oci::Client client_;
};

TEST_F(RegistryClient, GivesThePlatformsOfEveryIndexInTheCorpus) {
  REQUIRE_CORPUS();
  const StringMap expected = {
      {"arm-variants-oci-index", "linux/amd64 linux/arm/unrecognized-present linux/arm/v6 linux/arm/v7"},
      {"attestations-no-mediatype-oci-index", "linux/amd64 linux/arm/v7 linux/arm64 linux/fake"},
      {"attestations-oci-index", "linux/amd64 linux/arm64"},
      {"duplicate-amd64-docker-list", "linux/amd64 linux/ppc64le"},
      {"missing-platforms-oci-index", "linux/amd64 linux/arm64"},
      {"nonstandard-variants-docker-list", "linux/amd64 linux/arm/armv7 linux/arm64/armv8 linux/ppc64le linux/s390x"},
      {"seven-platforms-docker-list",
       "linux/386 linux/amd64 linux/arm/v5 linux/arm/v6 linux/arm64 linux/ppc64le linux/s390x"},
      {"three-platforms-oci-index", "linux/amd64 linux/arm/v7 linux/arm64"},
      {"ubuntu-17.10-docker-list", "linux/386 linux/amd64 linux/arm/v7 linux/arm64 linux/ppc64le linux/s390x"},
  };
  for (const auto& [name, platforms] : expected) {
    const std::string bytes = Must(ReadFile(CorpusPath("images/" + name + ".json"), kMiB));
    EXPECT_EQ(Inspect(server_.Push("corpus:" + name, RawIndex(bytes))), platforms) << name;
  }
}

TEST_F(RegistryClient, AnAttestationIsNoPlatformEvenIfItClaimsOne) {
  const std::string index = R"({"manifests": [{"platform": {"os": "linux", "architecture": "amd64"}},
      {"platform": {"os": "unknown", "architecture": "unknown"}},
      {"platform": {"os": "linux", "architecture": "arm64"},
       "annotations": {"vnd.docker.reference.type": "attestation-manifest"}}]})";
  EXPECT_EQ(Inspect(server_.Push("app:2", RawIndex(index))), "linux/amd64");
}

TEST_F(RegistryClient, ReadsEntriesWithoutAPlatformFromARegistryThatInsistsOnAccept) {
  BuiltImage image = IndexedImage({"linux/amd64", "?linux/riscv64"});
  const Value entries = Value::List({Value::Map({{"digest", image.top().digest}})});
  image.parts.push_back(RawIndex(ToJson(Value::Map({{"manifests", entries}}))).top());
  EXPECT_EQ(Inspect(server_.Push("nested:1", image)), "linux/amd64 linux/riscv64");
}

TEST_F(RegistryClient, AsksByDigestWhenATagIsGivenToo) {
  const std::string digest = SingleImage("linux/arm64").top().digest;
  EXPECT_EQ(Inspect(server_.address() + "/app:gone@" + digest), "linux/arm64");
  EXPECT_EQ(server_.Requests().at(0).target, "/v2/app/manifests/" + digest);
}

TEST_F(RegistryClient, ChecksAKnownTagWithAHeadAlone) {
  const oci::Image known = Must(client_.Inspect(settings_, {Must(oci::ParseReference(app_))}));
  const size_t before = server_.Requests().size();
  EXPECT_EQ(Inspect(app_, &known), "linux/arm64");
  EXPECT_EQ(server_.Requests().size(), before + 1);
  EXPECT_EQ(server_.Requests().back().method, "HEAD");
  server_.Push("app:1", SingleImage("linux/s390x"));
  EXPECT_EQ(Inspect(app_, &known), "linux/s390x");
}

TEST_F(RegistryClient, RefusesContentThatDoesNotMatchItsDigest) {
  for (const std::string kind : {"manifests", "blobs"}) {
    server_.SetFault([&](const SeenRequest& request) {
      ServedReply reply = server_.Serve(request);
      if (request.path.find(kind) != std::string::npos) reply.body += " ";
      return reply;
    });
    EXPECT_THAT(Inspect(app_), HasSubstr("does not have the digest")) << kind;
  }
  const ImagePart other = IndexedImage({"linux/amd64"}).top();
  server_.SetFault(
      [&](const SeenRequest&) { return Reply({200, other.bytes, {{"Docker-Content-Digest", other.digest}}}); });
  EXPECT_THAT(Inspect(app_ + "@" + oci::DigestOf("")), HasSubstr("does not have the digest"));
}

TEST_F(RegistryClient, RefusesAnswersThatAreOversizedEndlessOrNoImage) {
  const auto answered = [this](const ServedReply& reply) {
    server_.SetFault([reply](const SeenRequest&) { return reply; });
    return Inspect(app_);
  };
  EXPECT_THAT(answered({200, std::string(5 * kMiB, ' ')}), HasSubstr("larger than the limit"));
  EXPECT_THAT(answered({200, "<html>"}), HasSubstr("not valid JSON"));
  EXPECT_THAT(answered({200, R"({"manifests": []})"}), HasSubstr("names no platform"));
  EXPECT_THAT(answered({200, R"({"config": {"mediaType": "application/vnd.cncf.helm.config.v1+json"}})"}),
              HasSubstr("artifact"));
  EXPECT_THAT(answered({307, "", {{"Location", "again"}}}), HasSubstr("more than 5 redirects"));
  EXPECT_THAT(answered({307, "", {{"Location", "file:///x"}}}), HasSubstr("not an HTTP address"));
  EXPECT_THAT(answered({500}), HasSubstr("HTTP 500"));
  std::vector<std::string> many(65);
  for (size_t i = 0; i < many.size(); ++i) many[i] = fmt::format("linux/a{}", i);
  EXPECT_THAT(answered({200, IndexedImage(many).top().bytes}), HasSubstr("more than 64 platforms"));
  for (std::string& platform : many) platform.insert(0, "?");
  EXPECT_THAT(answered({200, IndexedImage(many).top().bytes}), HasSubstr("more than 32 manifests"));
}

TEST_F(RegistryClient, GivesUpOnARegistryThatHangsOrIsAway) {
  const auto release = server_.Hang();
  settings_.timeout = Milliseconds(200);
  EXPECT_EQ(Inspect(app_), server_.url() + ": no answer in time");
  release->Raise();
  const LoopbackPort unused;
  Allow("http://" + unused.address());
  settings_.timeout = std::chrono::minutes(1);
  EXPECT_THAT(Inspect(unused.address() + "/app"), HasSubstr("connect"));
}

TEST_F(RegistryClient, WaitsOutAShortRetryAfterAndStaysAwayForALongOne) {
  std::atomic<int> asked = 0;
  server_.SetFault(
      [&](const SeenRequest&) { return ++asked > 1 ? std::nullopt : Reply({429, "", {{"Retry-After", "0"}}}); });
  EXPECT_EQ(Inspect(app_), "linux/arm64");
  server_.SetFault([](const SeenRequest&) { return Reply({429, "", {{"Retry-After", "600"}}}); });
  const size_t before = server_.Requests().size();
  EXPECT_THAT(Inspect(app_), HasSubstr("limits our requests"));
  EXPECT_THAT(Inspect(server_.address() + "/other"), HasSubstr("limits our requests"));
  EXPECT_EQ(server_.Requests().size(), before + 1);
  server_.SetFault(nullptr);
  LogIn(server_.address());
  EXPECT_EQ(Inspect(app_), "linux/arm64") << "an account has a quota of its own";
}

TEST_F(RegistryClient, ALimitWhereOneImageRedirectsToHoldsNoOther) {
  const LoopbackServer storage([](const SeenRequest&) { return ServedReply{429, "", {{"Retry-After", "600"}}}; });
  Allow(storage.url());
  server_.SetFault([&](const SeenRequest&) { return Reply({307, "", {{"Location", storage.url()}}}); });
  EXPECT_THAT(Inspect(app_), HasSubstr("HTTP 429"));
  server_.SetFault(nullptr);
  EXPECT_EQ(Inspect(app_), "linux/arm64");
}

TEST_F(RegistryClient, AMirrorThatPassesOnOneRegistrysLimitStillServesAnother) {
  FaultyRegistry mirror;
  FaultyRegistry other;
  mirror.Push("app:1", SingleImage("linux/s390x"));
  mirror.SetFault([this](const SeenRequest& request) {
    const bool limited = request.query.contains("ns") && request.query.at("ns") == server_.address();
    return limited ? Reply({429, "", {{"Retry-After", "600"}}}) : std::nullopt;
  });
  Allow(mirror.url());
  Allow(other.url()).mirrors = {*http::ParseUrl(mirror.url())};
  settings_.hosts.front().mirrors = {*http::ParseUrl(mirror.url())};
  EXPECT_EQ(Inspect(app_), "linux/arm64");
  EXPECT_EQ(Inspect(other.Push("app:1", SingleImage("linux/amd64"))), "linux/s390x");
}

TEST_F(RegistryClient, TriesEachLoginAndNeverRepeatsTheServersWords) {
  const std::string right = "Basic " + EncodeBase64("bob:hunter2");
  server_.SetFault([right](const SeenRequest& request) {
    if (request.authorization == right) return Reply();
    return Reply(
        {401, "hunter2 " + request.authorization, {{"WWW-Authenticate", "Negotiate"}, {"WWW-Authenticate", "Basic"}}});
  });
  LogIn(server_.address());
  EXPECT_EQ(Inspect(app_), server_.url() + ": the login was refused, or the image is not there (HTTP 401)");
  LogIn(server_.address(), "bob");
  EXPECT_EQ(Inspect(app_), "linux/arm64");
}

TEST_F(RegistryClient, DropsTheLoginAtARedirectToAnotherOriginAndKeepsTheSignedQuery) {
  const LoopbackServer storage([this](const SeenRequest& request) { return server_.Serve(request); });
  Allow(storage.url());
  LogIn(server_.address());
  server_.SetFault([&](const SeenRequest& request) {
    if (request.authorization.empty()) return Challenged(request, "Basic");
    return Reply({307, "", {{"Location", storage.url() + request.path + "?sig=a%2Fb"}}});
  });
  EXPECT_EQ(Inspect(app_), "linux/arm64");
  EXPECT_THAT(storage.Requests(), Each(Anonymous()));
  EXPECT_THAT(storage.Requests().at(0).target, testing::EndsWith("?sig=a%2Fb"));
}

TEST_F(RegistryClient, SendsNoLoginToAPlainRealmElsewhere) {
  const LoopbackServer realm([](const SeenRequest&) { return ServedReply{200, R"({"access_token": "t"})"}; });
  Allow(realm.url());
  LogIn(server_.address());
  server_.SetFault([&](const SeenRequest& request) {
    return Challenged(request, fmt::format(R"(Bearer realm="{}",scope="repository:other:push")", realm.url()));
  });
  EXPECT_EQ(Inspect(app_), "linux/arm64");
  EXPECT_THAT(realm.Requests(), Each(Anonymous()));
  EXPECT_EQ(realm.Requests().at(0).query.at("scope"), "repository:app:pull");
}

TEST_F(RegistryClient, AsksForTheScopeOfTheRegistryThatItIsHandedOnTo) {
  const LoopbackServer realm([](const SeenRequest& request) {
    return ServedReply{200, ToJson(Value::Map({{"token", request.query.at("scope")}}))};
  });
  const auto demand = [&](const SeenRequest& request, const std::string& repository) {
    if (request.authorization == fmt::format("Bearer repository:{}:pull", repository)) return Reply();
    const std::string challenge =
        fmt::format(R"(Bearer realm="{}",scope="repository:{}:pull,push")", realm.url(), repository);
    return Reply({401, "", {{"WWW-Authenticate", challenge}}});
  };
  FaultyRegistry backend;
  backend.Push("project/app:1", SingleImage("linux/s390x"));
  backend.SetFault([&](const SeenRequest& request) { return demand(request, "project/app"); });
  Allow(realm.url());
  Allow(backend.url());
  for (const bool front_wants_a_token : {false, true}) {
    server_.SetFault([&](const SeenRequest& request) {
      if (Reply refusal = demand(request, "app"); refusal && front_wants_a_token) return refusal;
      return Reply({307, "", {{"Location", backend.url() + "/v2/project" + request.path.substr(3)}}});
    });
    EXPECT_EQ(Inspect(app_), "linux/s390x") << front_wants_a_token;
  }
}

TEST_F(RegistryClient, TriesAgainAfterAFailureThatMayPassAndAfterNoOther) {
  std::atomic<int> asked = 0;
  const auto after_one = [&](const ServedReply& failure) {
    asked = 0;
    server_.SetFault([&asked, failure](const SeenRequest&) { return ++asked > 1 ? std::nullopt : Reply(failure); });
    return Inspect(app_);
  };
  for (const int status : {408, 500, 502, 503, 504}) EXPECT_EQ(after_one({status}), "linux/arm64") << status;
  EXPECT_EQ(after_one({200, "cut short", {{"Transfer-Encoding", "chunked"}}}), "linux/arm64") << "a broken transfer";
  for (const int status : {400, 403, 404, 501}) EXPECT_THAT(after_one({status}), HasSubstr(std::to_string(status)));
}

TEST_F(RegistryClient, AnUntrustedCertificateIsNoFailureThatMayPass) {
  const LoopbackCertificate certificate;
  FaultyRegistry secure(&certificate);
  Allow(secure.url());
  const auto image = client_.Inspect(settings_, {Must(oci::ParseReference(secure.address() + "/app"))});
  EXPECT_EQ(image.error().kind, Error::Kind::kInvalid) << image.error().message;
}

TEST_F(RegistryClient, ALevelAboveTheBaselineRunsAsAManifestButIsNotPickedFromAnIndex) {
  const auto runs = [this](const BuiltImage& built, const oci::NodePlatform& node) {
    const auto image = Must(client_.Inspect(settings_, {Must(oci::ParseReference(server_.Push("app:2", built)))}));
    // As a daemon would pass it on.
    const auto platforms = Must(oci::DecodeAnswer(oci::EncodeAnswer(image.platforms)));
    return std::ranges::any_of(platforms, [&](const oci::Platform& build) { return Runs(node, build); });
  };
  EXPECT_TRUE(runs(SingleImage("linux/amd64/v3"), {"linux", "amd64", "v4"}));
  EXPECT_TRUE(runs(IndexedImage({"linux/amd64/v3", "linux/amd64/v1"}), {"linux", "amd64", "v4"}));
  EXPECT_TRUE(runs(IndexedImage({"linux/arm64/v8"}), {"linux", "arm64"}));
  EXPECT_FALSE(runs(IndexedImage({"linux/amd64/v3", "linux/arm64"}), {"linux", "amd64", "v4"}));
  EXPECT_FALSE(runs(IndexedImage({"linux/arm64/v9"}), {"linux", "arm64"}));
}

TEST_F(RegistryClient, NeverFallsFromHttpsToHttp) {
  const LoopbackCertificate certificate;
  FaultyRegistry secure(&certificate);
  Allow(secure.url()).tls.authority = Must(oci::ReadAuthorities(certificate.ca_path()));
  secure.SetFault(
      [&](const SeenRequest& request) { return Reply({302, "", {{"Location", server_.url() + request.path}}}); });
  EXPECT_THAT(Inspect(secure.address() + "/app:1"), HasSubstr("from HTTPS to HTTP"));
  secure.SetFault([&](const SeenRequest& request) { return Challenged(request, "Bearer realm=" + server_.url()); });
  EXPECT_THAT(Inspect(secure.address() + "/app:1"), HasSubstr("realm is not HTTPS"));
  EXPECT_THAT(server_.Requests(), IsEmpty());
}

TEST_F(RegistryClient, ConnectsToNoLoopbackServerThatIsNotListed) {
  FaultyRegistry unlisted;
  const std::string image = unlisted.Push("app:1", SingleImage("linux/amd64"));
  const std::string by_name = "localhost" + image.substr(image.find(':'));
  settings_.hosts.push_back({.pattern = "*", .plain_http = true});
  EXPECT_THAT(Inspect(image), HasSubstr("is a loopback address"));
  EXPECT_THAT(Inspect(by_name), HasSubstr("is a loopback address"));
  server_.SetFault(
      [&](const SeenRequest& request) { return Reply({307, "", {{"Location", unlisted.url() + request.path}}}); });
  EXPECT_THAT(Inspect(app_), HasSubstr("is a loopback address"));
  server_.SetFault([&](const SeenRequest& request) { return Challenged(request, "Bearer realm=" + unlisted.url()); });
  EXPECT_THAT(Inspect(app_), HasSubstr("is a loopback address"));
  EXPECT_THAT(unlisted.Requests(), IsEmpty());
}

TEST_F(RegistryClient, GoesThroughTheProxyAndStillChecksTheAddress) {
  const LoopbackServer proxy(
      [](const SeenRequest&) { return ServedReply{200, IndexedImage({"linux/ppc64le"}).top().bytes}; });
  settings_.proxies = {proxy.url(), proxy.url()};
  EXPECT_EQ(Inspect(app_), "linux/ppc64le");
  EXPECT_EQ(proxy.Requests().at(0).target, server_.url() + "/v2/app/manifests/1");
  settings_.allowed_addresses.clear();
  EXPECT_THAT(Inspect(app_), HasSubstr("is a loopback address"));
  EXPECT_EQ(proxy.Requests().size(), 1);
}

TEST_F(RegistryClient, ARegistrysAuthorityVouchesForItsMirror) {
  const LoopbackCertificate certificate;
  FaultyRegistry mirror(&certificate);
  mirror.Push("app:1", SingleImage("linux/s390x"));
  Allow(mirror.url());
  settings_.hosts.front().mirrors = {*http::ParseUrl(mirror.url())};
  EXPECT_EQ(Inspect(app_), "linux/arm64");
  settings_.hosts.front().tls.authority = Must(oci::ReadAuthorities(certificate.ca_path()));
  EXPECT_EQ(Inspect(app_), "linux/s390x");
}

TEST_F(RegistryClient, TriesMirrorsInOrderWithoutTheRegistrysLogin) {
  FaultyRegistry empty;
  FaultyRegistry full;
  full.Push("cache/app:1", SingleImage("linux/s390x"));
  empty.SetFault([](const SeenRequest& request) { return Challenged(request, "Basic"); });
  Allow(empty.url());
  Allow(full.url());
  LogIn(server_.address());
  settings_.hosts.front().mirrors = {*http::ParseUrl(empty.url()), *http::ParseUrl(full.url() + "/v2/cache")};
  EXPECT_EQ(Inspect(app_), "linux/s390x");
  EXPECT_THAT(empty.Requests(), AllOf(Not(IsEmpty()), Each(Anonymous())));
  EXPECT_EQ(full.Requests().at(0).query.at("ns"), server_.address());
  EXPECT_EQ(Inspect(server_.Push("app:2", SingleImage("linux/amd64"))), "linux/amd64");
}

class Referrers : public RegistryClient {
 protected:
  // Pushed, but not yet listed.
  BuiltArtifact Artifact(const std::string& content, const std::string& created = "", std::string_view type = "a/b+c") {
    BuiltArtifact artifact = ArtifactOf(image_.top(), type, content, created);
    server_.Push("app:unused", artifact.image);
    return artifact;
  }

  // Serves the referrers API, with each page linking to the next.
  void ServePages(const std::vector<std::vector<BuiltArtifact>>& pages, const FaultyRegistry::Fault& other = nullptr) {
    server_.SetFault([pages, other, path = "/v2/app/referrers/" + image_.top().digest](const SeenRequest& request) {
      if (request.path != path) return other ? other(request) : std::nullopt;
      const size_t page = request.query.contains("page") ? std::stoul(request.query.at("page")) : 0;
      ServedReply reply{200, ReferrersIndex(pages.at(page)).top().bytes};
      const std::string link = fmt::format(R"(</first>; rel="prev", <{}?page={}>; rel="next")", path, page + 1);
      if (page + 1 < pages.size()) reply.headers.emplace_back("Link", link);
      return Reply(reply);
    });
  }

  // The content, or the error.
  std::string Find() {
    const auto found = client_.FindArtifact(settings_, {Must(oci::ParseReference(app_)), keyring_}, {}, "a/b+c");
    if (!found) return found.error().message;
    return *found ? (*found)->first_layer : "none";
  }

  const BuiltImage image_ = SingleImage("linux/arm64");
};

TEST_F(Referrers, TheNewestOfTheTypeCountsOnWhicheverPage) {
  ServePages({{Artifact("old", "2025-01-01T12:00:00+09:00"), Artifact("signature", "2030-01-01T00:00:00Z", "x/y")},
              {},
              {Artifact("new", "2025-01-01T04:00:00Z"), Artifact("undated")}});
  EXPECT_EQ(Find(), "new");
  EXPECT_EQ(server_.Requests().at(1).query.at("artifactType"), "a/b+c");
  ServePages({{Artifact("first"), Artifact("last")}});
  EXPECT_EQ(Find(), "last");
  ServePages({{}});
  EXPECT_EQ(Find(), "none");
}

TEST_F(Referrers, TheFallbackTagIsReadOnlyWhereTheApiIsMissing) {
  EXPECT_EQ(Find(), "none");
  server_.Push("app:sha256-" + image_.top().digest.substr(7), ReferrersIndex({Artifact("tagged")}));
  for (const auto& [status, answer] : std::map<int, std::string>{{404, "tagged"}, {405, "tagged"}, {403, "HTTP 403"}}) {
    server_.SetFault([code = status](const SeenRequest& request) {
      return request.path.starts_with("/v2/app/referrers/") ? Reply(ServedReply{code}) : std::nullopt;
    });
    EXPECT_THAT(Find(), HasSubstr(answer));
  }
}

TEST_F(Referrers, AMirrorWithoutTheArtifactIsNotTheLastWord) {
  FaultyRegistry mirror;
  mirror.Push("app:1", image_);
  settings_.hosts.front().mirrors = {http::ParseUrl(mirror.url()).value()};
  Allow(mirror.url());
  ServePages({{Artifact("upstream")}});
  EXPECT_EQ(Find(), "upstream");
  EXPECT_EQ(mirror.Requests().at(1).query.at("ns"), server_.address());
}

TEST_F(Referrers, ABrokenNewestArtifactIsAnErrorAndNoOlderOneStandsIn) {
  const BuiltArtifact old = Artifact("old", "2020-01-01T00:00:00Z");
  const std::string now = "2025-01-01T00:00:00Z";
  const auto with_blob = [&](const ServedReply& reply) {
    ServePages({{old, Artifact("new", now)}}, [reply](const SeenRequest& request) {
      return request.path.ends_with(oci::DigestOf("new")) ? Reply(reply) : std::nullopt;
    });
    return Find();
  };
  EXPECT_THAT(with_blob({200, "forged"}), HasSubstr("does not have the digest"));
  EXPECT_THAT(with_blob({200, std::string(4 * kMiB + 1, 'x')}), HasSubstr("larger than the limit"));
  EXPECT_THAT(with_blob({404}), HasSubstr("a part of it is missing"));

  const BuiltArtifact of_another = ArtifactOf(SingleImage("linux/s390x").top(), "a/b+c", "new", now);
  server_.Push("app:unused", of_another.image);
  ServePages({{old, of_another}});
  EXPECT_THAT(Find(), HasSubstr("its subject is not " + image_.top().digest));
}

TEST_F(Referrers, PagesAreLimitedAndStayOnTheirServer) {
  FaultyRegistry other;
  Allow(other.url());
  const auto with_list = [&](const std::string& body, const std::string& next) {
    server_.SetFault([body, next](const SeenRequest& request) {
      const ServedReply list{200, body, {{"Link", "<" + next + ">; rel=next"}}};
      return request.path.starts_with("/v2/app/referrers/") ? Reply(list) : std::nullopt;
    });
    return Find();
  };
  EXPECT_THAT(with_list(R"({"manifests":null})", "?again"), HasSubstr("more than the limit of 16 pages"));
  EXPECT_THAT(with_list("{}", other.url() + "/next"), HasSubstr("is not at the same address"));
  EXPECT_THAT(other.Requests(), IsEmpty());
  EXPECT_THAT(with_list("<html>", ""), HasSubstr("the list of referrers: not valid JSON"));
  EXPECT_THAT(with_list(R"({"manifests":[{"artifactType":"a/b+c","digest":"../x"}]})", ""), HasSubstr("valid digest"));
}

}  // namespace
}  // namespace assay::test
