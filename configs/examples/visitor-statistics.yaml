# Tourism statistics from a daily rollup, which outlives the events. docs/guides/visitors.md
# explains them. Set GEOSLUICE_HASH_KEY and CITY_TOKEN, and make the input files with:
#
#   geosluice generate --reference . --districts 2k --subscribers 20k --rows 6M -o events.parquet

source: {files: [events.parquet]}
privacy: {hash: [subscriber], key: "${GEOSLUICE_HASH_KEY}"}
layers:
  region: {file: regions.fgb, id: code}
  district: {file: districts.fgb, id: code}
table: {location: warehouse/visits}

rollups:
  presence: {every: day, time_zone: UTC, by: [subscriber, district_id, region_id]}

views:
  # These two have rows of single subscribers, so no outside token may list them.
  nights:
    sql: >
      select subscriber, day, date_trunc('month', day)::date as month,
             place.district_id, place.region_id
      from (select subscriber, local_date as day,
                   max({'seen': last_event_time, 'district_id': district_id,
                        'region_id': region_id}) as place
            from presence
            where subscriber is not null and district_id is not null and region_id is not null
            group by all)
  homes:
    sql: >
      select subscriber, month, first(region_id order by nights desc, region_id) as home_region
      from (select subscriber, month, region_id, count(*) as nights from nights group by all)
      group by all

  # Counts are rounded down to tens, so that no difference of two reveals a smaller group.
  residents:
    sql: select month, home_region, count(*) // 10 * 10 as residents from homes group by all
    min_group: {residents: 10}
  visitors:
    sql: >
      select local_date as day, district_id, home_region, count(distinct subscriber) // 10 * 10 as visitors
      from presence join homes using (subscriber)
      where month = date_trunc('month', local_date) and region_id <> home_region
        and district_id is not null
      group by all
    min_group: {visitors: 10}
  nights_stayed:
    sql: >
      select month, district_id, count(distinct subscriber) // 10 * 10 as guests,
             count(*) // 10 * 10 as nights
      from nights join homes using (subscriber, month)
      where region_id <> home_region
      group by all
    min_group: {guests: 10}
  flows:
    sql: >
      select tonight.day, before.region_id as origin, tonight.region_id as destination,
             count(*) // 10 * 10 as travellers
      from nights before join nights tonight
        on tonight.subscriber = before.subscriber and tonight.day = before.day + 1
      where before.region_id <> tonight.region_id
      group by all
    min_group: {travellers: 10}

server:
  tokens:
    city: {token: "${CITY_TOKEN}", tables: [residents, visitors, nights_stayed, flows]}
