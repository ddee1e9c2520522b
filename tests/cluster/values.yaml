# The chart's defaults, but for local images, a stand-in site, and requests that fit on two cores.
image: { repository: localhost/tiara, tag: test, pullPolicy: Never }
redis: { image: "localhost/redis:test" }
siteKeysSecret: site-keys
settings:
  sources:
    flickr: { base_url: "http://10.88.0.1:8080/", quota: 1/4s, image_quota: unlimited, page_size: 5 }
coordinator: &small
  resources: { requests: { cpu: 10m } }
oracle: *small
scorer: *small
store: *small
cache: *small
