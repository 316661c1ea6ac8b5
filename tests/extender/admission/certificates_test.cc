#include <gmock/gmock.h>

#include "extender/admission/certificate_plan.h"
#include "extender/admission/gate_metrics.h"
#include "extender/view/image_lookup/image_metrics.h"
#include "tests/support/run.h"
#include "tests/support/tree.h"

namespace assay::test {
namespace {

using std::chrono::days;

const std::vector<std::string> kWebhookNames = {"assay-gate.assay.svc"};

TEST(WebhookCertificates, StayValidForYearsAndWhoeverLagsADayStillTrustsThem) {
  auto now = WallClock::now();
  admission::WebhookCertificates today = Must(admission::Renew({}, kWebhookNames, now));
  StringSet authorities;
  StringSet servers;
  for (int day = 0; day < 5 * 365; ++day) {
    now += days(1);
    const admission::WebhookCertificates yesterday =
        std::exchange(today, Must(admission::Renew(today, kWebhookNames, now)));
    authorities.insert(today.authority.certificate);
    servers.insert(today.server.certificate);
    if (today == yesterday) continue;
    EXPECT_GT(admission::ExpiryOf(yesterday.server).value(), now + days(20));
    EXPECT_TRUE(admission::VerifyCertificate(yesterday.trusted(), today.server.certificate, kWebhookNames)) << day;
    EXPECT_TRUE(admission::VerifyCertificate(today.trusted(), yesterday.server.certificate, kWebhookNames)) << day;
  }
  EXPECT_EQ(authorities.size(), 3);
  EXPECT_THAT(servers.size(), testing::AllOf(testing::Ge(29), testing::Le(32)));
}

TEST(WebhookCertificates, AreMadeAgainForANewNameOrAStrangeKeyAndSatisfyOpenSsl) {
  const auto now = WallClock::now();
  const admission::WebhookCertificates first = Must(admission::Renew({}, kWebhookNames, now));
  EXPECT_EQ(Must(admission::Renew(Must(admission::FromSecretData(admission::ToSecretData(first))), kWebhookNames, now)),
            first);
  const admission::WebhookCertificates renamed = Must(admission::Renew(first, {"other.assay.svc"}, now));
  EXPECT_EQ(renamed.authority, first.authority);
  const Tree tree;
  MustRun({"openssl", "verify", "-purpose", "sslserver", "-verify_hostname", "other.assay.svc", "-CAfile",
           tree.Write("ca", renamed.trusted()), tree.Write("server", renamed.server.certificate)});

  admission::WebhookCertificates mixed = first;
  mixed.server.key = renamed.server.key;
  EXPECT_NE(Must(admission::Renew(mixed, kWebhookNames, now)).server.certificate, first.server.certificate);
  EXPECT_THAT(ErrorOf(admission::FromSecretData({{"version", EncodeBase64("2")}})),
              testing::HasSubstr("newer release"));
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
