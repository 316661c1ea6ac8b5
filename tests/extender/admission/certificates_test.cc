#include <gmock/gmock.h>

#include <random>

#include "extender/admission/gate_metrics.h"
#include "extender/certificates/certificate_plan.h"
#include "extender/certificates/mutual_tls_plan.h"
#include "extender/view/image_lookup/image_metrics.h"
#include "tests/support/run.h"
#include "tests/support/tree.h"

namespace assay::test {
namespace {

using std::chrono::days;

const std::vector<std::string> kWebhookNames = {"assay-gate.assay.svc"};

TEST(WebhookCertificates, StayValidForYearsAndWhoeverLagsADayStillTrustsThem) {
  auto now = WallClock::now();
  certificates::WebhookCertificates today = Must(certificates::Renew({}, kWebhookNames, now));
  StringSet authorities;
  StringSet servers;
  for (int day = 0; day < 5 * 365; ++day) {
    now += days(1);
    const certificates::WebhookCertificates yesterday =
        std::exchange(today, Must(certificates::Renew(today, kWebhookNames, now)));
    authorities.insert(today.authority.certificate);
    servers.insert(today.server.certificate);
    if (today == yesterday) continue;
    EXPECT_GT(certificates::ExpiryOf(yesterday.server).value(), now + days(20));
    EXPECT_TRUE(certificates::VerifyCertificate(yesterday.trusted(), today.server.certificate, kWebhookNames)) << day;
    EXPECT_TRUE(certificates::VerifyCertificate(today.trusted(), yesterday.server.certificate, kWebhookNames)) << day;
  }
  EXPECT_EQ(authorities.size(), 3);
  EXPECT_THAT(servers.size(), testing::AllOf(testing::Ge(29), testing::Le(32)));
}

TEST(WebhookCertificates, AreMadeAgainForANewNameOrAStrangeKeyAndSatisfyOpenSsl) {
  const auto now = WallClock::now();
  const certificates::WebhookCertificates first = Must(certificates::Renew({}, kWebhookNames, now));
  EXPECT_EQ(Must(certificates::Renew(Must(certificates::FromSecretData(certificates::ToSecretData(first))),
                                     kWebhookNames, now)),
            first);
  const certificates::WebhookCertificates renamed = Must(certificates::Renew(first, {"other.assay.svc"}, now));
  EXPECT_EQ(renamed.authority, first.authority);
  const Tree tree;
  MustRun({"openssl", "verify", "-purpose", "sslserver", "-verify_hostname", "other.assay.svc", "-CAfile",
           tree.Write("ca", renamed.trusted()), tree.Write("server", renamed.server.certificate)});

  certificates::WebhookCertificates mixed = first;
  mixed.server.key = renamed.server.key;
  EXPECT_NE(Must(certificates::Renew(mixed, kWebhookNames, now)).server.certificate, first.server.certificate);
  EXPECT_THAT(ErrorOf(certificates::FromSecretData({{"version", EncodeBase64("2")}})),
              testing::HasSubstr("newer release"));
}

using certificates::MutualTls;

const certificates::MutualTlsSettings kMutualTlsSettings = {"server.assay.svc", "kube-scheduler"};

MutualTls Settled(MutualTls ends, WallClock::time_point now = WallClock::now(),
                  const certificates::MutualTlsSettings& settings = kMutualTlsSettings) {
  for (int step = 0; step < 3; ++step) ends = Must(certificates::NextMutualTls(ends, settings, now));
  EXPECT_TRUE(Must(certificates::NextMutualTls(ends, settings, now)) == ends);
  return ends;
}

bool CanConnect(const certificates::TlsIdentity& client, const certificates::TlsIdentity& server) {
  const Tree tree;
  const auto verifies = [&tree](const char* purpose, const char* name, const auto& verifier, const auto& peer) {
    return Must(RunProcess({{"openssl", "verify", "-purpose", purpose, "-verify_hostname", name, "-CAfile",
                             tree.Write("ca", verifier.trusted), tree.Write("peer", peer.pair.certificate)}}))
               .exit_code == 0;
  };
  return verifies("sslserver", "server.assay.svc", client, server) &&
         verifies("sslclient", "kube-scheduler", server, client);
}

TEST(MutualTlsPlan, ANewClientLeavesCopiesWorkingAndANewServerEndsThem) {
  const MutualTls first = Settled({});
  EXPECT_TRUE(CanConnect(first.client, first.server));

  const MutualTls second = Settled({.server = first.server});
  EXPECT_TRUE(second.server.pair == first.server.pair);
  EXPECT_TRUE(CanConnect(second.client, second.server));
  EXPECT_TRUE(CanConnect(first.client, second.server));

  const MutualTls third = Settled({.client = second.client});
  EXPECT_TRUE(CanConnect(third.client, third.server));
  EXPECT_FALSE(certificates::VerifyCertificate(third.server.trusted, second.client.pair.certificate, {}));
}

TEST(MutualTlsPlan, NothingIsReplacedBeforeItsTimeOrForALostCa) {
  const auto now = WallClock::now();
  MutualTls ends = Settled({}, now);
  const auto last_month = now + days(3620);
  EXPECT_TRUE(Settled(ends, last_month) == ends);
  EXPECT_FALSE(Settled(ends, now + days(3651)).server.pair == ends.server.pair);
  EXPECT_FALSE(Settled(ends, last_month, {"server.assay.svc", "kube-scheduler", days(60)}).client.pair ==
               ends.client.pair);

  ends.client = {};
  ends.server.trusted = "";
  EXPECT_THAT(ErrorOf(certificates::NextMutualTls(ends, kMutualTlsSettings, now)), testing::HasSubstr("ca.crt"));
}

// Each replica sees each Secret with a lag of its own, and a write succeeds only on the latest version.
TEST(MutualTlsPlan, ReplicasThatRaceAgreeOnOnePairAndMakeOneServer) {
  for (unsigned seed = 0; seed < 5; ++seed) {
    std::mt19937 random(seed);
    MutualTls stored;
    std::vector<MutualTls> views(3);
    StringSet servers;
    for (int step = 0; step < 40; ++step) {
      MutualTls& view = views[random() % views.size()];
      if (random() % 2 == 0) view.server = stored.server;
      if (random() % 2 == 0) view.client = stored.client;
      const MutualTls next = Must(certificates::NextMutualTls(view, kMutualTlsSettings, WallClock::now()));
      ASSERT_TRUE(next.server == view.server || next.client == view.client);
      if (view.server == stored.server) stored.server = next.server;
      if (view.client == stored.client) stored.client = next.client;
      servers.insert(stored.server.pair.certificate);
    }
    servers.erase("");
    EXPECT_EQ(servers.size(), 1) << seed;
    EXPECT_TRUE(Settled(stored) == stored) << seed;
  }
}

TEST(ImageMetrics, TheReferenceIsCurrent) {
  ExpectGenerated(
      "docs/reference/image-metrics.md",
      "# Metrics of the webhook\n\nThe [webhook](admission.md) serves these at `/metrics` on port 8081, and the "
      "`assay_image_` ones only while it\n[reads images](architectures.md). `./dev generate` writes this page from the "
      "code.\n\n" +
          metrics::DescribeMetrics(images::ImageMetrics()) + "\n" + metrics::DescribeMetrics(admission::GateMetrics()));
}

}  // namespace
}  // namespace assay::test
